package pack_test

import (
	"cmp"
	"context"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/wsplan/wsplan/planner/pack"
	"github.com/wsplan/wsplan/planner/pack/internal/synthetic"
)

func solve(t *testing.T, p pack.Problem, o pack.Options) pack.Solution {
	t.Helper()
	s, err := pack.Solve(t.Context(), p, o)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// checkLayout has the offsets checked as pins, which must not collide.
func checkLayout(t *testing.T, p pack.Problem, s pack.Solution) {
	t.Helper()
	pinned := p
	pinned.Buffers = nil
	for i, b := range p.Buffers {
		b.Pinned, b.Offset = true, s.Offsets[i]
		pinned.Buffers = append(pinned.Buffers, b)
	}
	if again := solve(t, pinned, pack.Options{Effort: pack.Quick}); again.Height != s.Height {
		t.Errorf("the height is %d, reported as %d", again.Height, s.Height)
	}
}

func TestPerfectTilingsAreFound(t *testing.T) {
	for _, name := range []string{"guillotine", "pinwheel", "bricks"} {
		for seed := range uint64(10) {
			if s := solve(t, synthetic.Families[name].Make(200, seed), pack.Options{}); s.Height != synthetic.TilingHeight || !s.Optimal {
				t.Errorf("%s, seed %d: height %d, bound %d", name, seed, s.Height, s.LowerBound)
			}
		}
	}
}

// A tiling is known to fit, so any higher bound would be a false proof.
func TestGivingUpIsNoProof(t *testing.T) {
	p := synthetic.Families["pinwheel"].Make(2000, 0)
	s := solve(t, p, pack.Options{Effort: pack.Quick, Capacity: synthetic.TilingHeight})
	if s.Fit != pack.Undecided || s.Optimal || s.Interrupted || s.Culprits != nil || s.LowerBound != synthetic.TilingHeight {
		t.Errorf("fit %d, optimal %t, height %d, bound %d", s.Fit, s.Optimal, s.Height, s.LowerBound)
	}
	checkLayout(t, p, s)
}

func TestNormalIsNeverWorseThanQuick(t *testing.T) {
	for name, family := range synthetic.Families {
		for seed := range uint64(12) {
			p := family.Make(20+10*int(seed), seed)
			quick, normal := solve(t, p, pack.Options{Effort: pack.Quick}), solve(t, p, pack.Options{})
			if normal.Height > quick.Height || normal.LowerBound < quick.LowerBound {
				t.Errorf("%s, seed %d: normal gives %d over %d, quick %d over %d", name, seed, normal.Height, normal.LowerBound, quick.Height, quick.LowerBound)
			}
		}
	}
}

func TestTheNumberOfCoresChangesNothing(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for name, buffers := range map[string]int{"pinwheel": 450, "random": 1000, "streams": 1000} {
		p := synthetic.Families[name].Make(buffers, 1)
		runtime.GOMAXPROCS(1)
		want := solve(t, p, pack.Options{})
		for _, cores := range []int{2, 7} {
			runtime.GOMAXPROCS(cores)
			if got := solve(t, p, pack.Options{}); !reflect.DeepEqual(got, want) {
				t.Errorf("%s on %d cores: another layout, of height %d and not %d", name, cores, got.Height, want.Height)
			}
		}
	}
}

func TestCancellingKeepsTheBestSoFar(t *testing.T) {
	p := synthetic.Families["pinwheel"].Make(2000, 0)
	for _, reports := range []int{0, 1, 3} {
		ctx, cancel := context.WithCancel(t.Context())
		if reports == 0 {
			cancel()
		}
		var heights []int64
		s, err := pack.Solve(ctx, p, pack.Options{Effort: pack.Thorough, Progress: func(height, bound int64) {
			if len(heights) > 0 && height >= heights[len(heights)-1] || bound != synthetic.TilingHeight {
				t.Errorf("progress went from %v to %d over %d", heights, height, bound)
			}
			if heights = append(heights, height); len(heights) == reports {
				cancel()
			}
		}})
		cancel()
		if err != nil || !s.Interrupted || s.Optimal || s.Height != heights[len(heights)-1] {
			t.Fatalf("after %v: height %d, interrupted %t, %v", heights, s.Height, s.Interrupted, err)
		}
		checkLayout(t, p, s)
	}
}

// With few moments, many buffers have the same life by chance.
func TestATilingWithFewMomentsIsFound(t *testing.T) {
	const height = 1 << 24
	random := rand.New(rand.NewPCG(1, 1))
	tiles := []pack.Buffer{{Upper: 100, Size: height}}
	for len(tiles) < 600 {
		slices.SortStableFunc(tiles, func(a, b pack.Buffer) int { return cmp.Compare(b.Size*(b.Upper-b.Lower), a.Size*(a.Upper-a.Lower)) })
		largest, rest := &tiles[0], tiles[0]
		if life := rest.Upper - rest.Lower; life > 1 && random.IntN(2) == 0 {
			rest.Lower += 1 + random.Int64N(life-1)
			largest.Upper = rest.Lower
		} else {
			rest.Size = 1 + random.Int64N(rest.Size-1)
			largest.Size -= rest.Size
		}
		tiles = append(tiles, rest)
	}
	if s := solve(t, pack.Problem{Buffers: tiles}, pack.Options{}); s.Height != height {
		t.Errorf("the height is %d", s.Height)
	}
}
