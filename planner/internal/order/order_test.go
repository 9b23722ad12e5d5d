package order

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wsplan/wsplan/planner/pack"
)

// peaksOf follows the definitions in Problem directly, and shares no code with the search.
func peaksOf(p Problem, order []int32) (peaks [3]int64) {
	n := len(order)
	at := make([]int, n)
	for i, v := range order {
		at[v] = i + 1 // moment 0 is the start
	}
	change := make([][3]int64, n+2)
	ends := make([]int, len(p.Blocks))
	for i, b := range p.Blocks {
		first, last := n+1, 0
		for _, v := range b.Users {
			first, last = min(first, at[v]), max(last, at[v])
		}
		if b.FromStart {
			first = 0
		}
		if b.ToEnd {
			last = n
		}
		if ends[i] = last; first <= last {
			change[first][b.Rank] += b.Size
			change[last+1][b.Rank] -= b.Size
		}
	}
	for _, h := range p.Handoffs {
		if in := p.Blocks[h.In]; !in.ToEnd && ends[h.In] == at[h.Stage] {
			saved := min(in.Size, p.Blocks[h.Out].Size)
			change[at[h.Stage]][in.Rank] -= saved
			change[at[h.Stage]+1][in.Rank] += saved
		}
	}
	var live [3]int64
	for _, c := range change {
		for r := range live {
			live[r] += c[r]
			peaks[r] = max(peaks[r], live[r])
		}
	}
	return peaks
}

func bruteForce(p Problem, order []int32) [3]int64 {
	if len(order) == len(p.Preds) {
		return peaksOf(p, order)
	}
	best := [3]int64{1 << 62}
	pending := func(v int32) bool { return !slices.Contains(order, v) }
	for v, preds := range p.Preds {
		if pending(int32(v)) && !slices.ContainsFunc(preds, pending) {
			if got := bruteForce(p, append(order, int32(v))); slices.Compare(got[:], best[:]) < 0 {
				best = got
			}
		}
	}
	return best
}

// irregular makes stages that each write a block and read up to three of the
// last reach. With extras come workspaces, all ranks, roles and shared writers.
func irregular(rng *rand.Rand, n, reach int, extras bool) Problem {
	p := Problem{Preds: make([][]int32, n), Blocks: make([]Block, n)}
	for v := range int32(n) {
		out := Block{Size: 1 + rng.Int64N(1<<rng.IntN(10)), Users: []int32{v}}
		if extras {
			out.Rank, out.ToEnd = max(0, rng.IntN(6)-3), rng.IntN(10) == 0
		}
		p.Blocks[v] = out
		for range min(int(v), 1+rng.IntN(3)) {
			u := v - 1 - rng.Int32N(min(v, int32(reach)))
			if slices.Contains(p.Preds[v], u) || extras && rng.IntN(4) == 0 {
				continue
			}
			if len(p.Preds[v]) == 0 && p.Blocks[u].Rank == out.Rank && rng.IntN(3) == 0 {
				p.Handoffs = append(p.Handoffs, Handoff{v, u, v})
			}
			p.Preds[v] = append(p.Preds[v], u)
			p.Blocks[u].Users = append(p.Blocks[u].Users, v)
		}
	}
	for i := 0; extras && i < n/2; i++ {
		b := Block{Size: rng.Int64N(200), Rank: rng.IntN(3), FromStart: rng.IntN(3) == 0, ToEnd: rng.IntN(8) == 0}
		for _, v := range rng.Perm(n)[:min(n, rng.IntN(4))] {
			b.Users = append(b.Users, int32(v))
		}
		slices.Sort(b.Users)
		p.Blocks = append(p.Blocks, b)
	}
	return p
}

// fanOut lists a source, every branch's large first step, every small second step, and a join.
func fanOut(branches int) Problem {
	k := int32(branches)
	p := Problem{Preds: make([][]int32, 2*k+2), Blocks: []Block{{Size: 10, Users: []int32{0}}}}
	for v := int32(1); v <= k; v++ {
		p.Preds[v], p.Preds[k+v] = []int32{0}, []int32{v}
		p.Preds[2*k+1] = append(p.Preds[2*k+1], k+v)
		p.Blocks[0].Users = append(p.Blocks[0].Users, v)
		p.Blocks = append(p.Blocks, Block{Size: 1000, Users: []int32{v, k + v}}, Block{Size: 1, Users: []int32{k + v, 2*k + 1}})
	}
	return p
}

// checked runs a search and checks what every result must satisfy.
func checked(ctx context.Context, t *testing.T, p Problem, effort pack.Effort) Result {
	t.Helper()
	got := Search(ctx, p, effort)
	done := make([]bool, len(p.Preds))
	for _, v := range got.Order {
		if done[v] || slices.ContainsFunc(p.Preds[v], func(u int32) bool { return !done[u] }) {
			t.Fatalf("stage %d runs twice or too early", v)
		}
		done[v] = true
	}
	if len(got.Order) != len(done) {
		t.Fatalf("ordered %d stages of %d", len(got.Order), len(done))
	}
	if want := peaksOf(p, got.Order); got.Peaks != want {
		t.Fatalf("reports peaks %v, its order has %v", got.Peaks, want)
	}
	listed := peaksOf(p, slices.Sorted(slices.Values(got.Order)))
	if c := slices.Compare(got.Peaks[:], listed[:]); c > 0 || c == 0 && !slices.IsSorted(got.Order) {
		t.Fatalf("moved stages for peaks %v; listed gives %v", got.Peaks, listed)
	}
	return got
}

func TestAgreesWithBruteForce(t *testing.T) {
	for seed := range uint64(3000) {
		rng := rand.New(rand.NewPCG(seed, 1))
		p := irregular(rng, rng.IntN(9), 1+rng.IntN(6), seed%3 > 0)
		for i := 0; seed%2 == 0 && i < len(p.Blocks); i += 2 {
			p.Blocks[i].Size <<= 10 // so that the others are small
		}
		got := checked(t.Context(), t, p, pack.Normal)
		if want := bruteForce(p, nil); got.Peaks != want || !got.Proved {
			t.Fatalf("seed %d: got %+v, want peaks %v, proved\n%+v", seed, got, want, p)
		}
	}
}

// withShapeArithmetic puts chains of stages with one-byte results before each
// stage of p, as exporters do to compute shapes.
func withShapeArithmetic(p Problem, chains, length int) Problem {
	stride := int32(chains*length + 1)
	moved := func(v int32) int32 { return v*stride + stride - 1 }
	q := Problem{Preds: make([][]int32, int(stride)*len(p.Preds))}
	for _, b := range p.Blocks {
		q.Blocks = append(q.Blocks, Block{Size: b.Size, Users: []int32{moved(b.Users[0])}})
	}
	read := func(stage int32, block int) {
		b := &q.Blocks[block]
		if q.Preds[stage] = append(q.Preds[stage], b.Users[0]); !slices.Contains(b.Users, stage) {
			b.Users = append(b.Users, stage)
		}
	}
	for v, preds := range p.Preds {
		var results []int
		for i := range chains * length {
			stage := int32(v)*stride + int32(i)
			if i%length > 0 {
				read(stage, len(q.Blocks)-1)
			} else if len(preds) > 0 {
				read(stage, int(preds[0]))
			}
			if q.Blocks = append(q.Blocks, Block{Size: 1, Users: []int32{stage}}); i%length == length-1 {
				results = append(results, len(q.Blocks)-1)
			}
		}
		for _, u := range preds {
			results = append(results, int(u))
		}
		for _, block := range results {
			read(moved(int32(v)), block)
		}
	}
	return q
}

func TestSmallBlocksDoNotHideTheBestOrder(t *testing.T) {
	const unit = 1 << 12 // more than all the small blocks
	for seed := range uint64(8) {
		p := irregular(rand.New(rand.NewPCG(seed, 5)), 30, 10, false)
		p.Handoffs = nil
		for i := range p.Blocks {
			p.Blocks[i].Size *= unit
		}
		want := checked(t.Context(), t, p, pack.Normal).Peaks[0]
		if got := checked(t.Context(), t, withShapeArithmetic(p, 3, 3), pack.Quick).Peaks[0]; got >= want+unit {
			t.Errorf("seed %d: the peak is %d, and %d without the small blocks", seed, got, want)
		}
	}
}

func TestMovesOnlyWhatGains(t *testing.T) {
	swapped := 0
	for seed := range uint64(100) {
		p := irregular(rand.New(rand.NewPCG(seed, 2)), 24, 6, seed%2 == 0)
		got := checked(t.Context(), t, p, pack.Quick)
		for i := range len(got.Order) - 1 {
			if back := slices.Clone(got.Order); back[i] > back[i+1] {
				back[i], back[i+1] = back[i+1], back[i]
				swapped++
				if usage(peaksOf(p, back)).within(got.Peaks) {
					t.Fatalf("seed %d: stages %v changed places for nothing", seed, back[i:i+2])
				}
			}
		}
	}
	if swapped < 50 {
		t.Errorf("only %d pairs of stages changed places", swapped)
	}
}

func TestLargeGraphs(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 3))
	if got := checked(t.Context(), t, irregular(rng, 100_000, 1, false), pack.Normal); !got.Proved {
		t.Error("a chain's only order is not proved best")
	}
	if got := checked(t.Context(), t, fanOut(50_000), pack.Quick); got.Peaks[0] > 51_010 {
		t.Errorf("fan-out peak is %d; one branch at a time needs under 51010", got.Peaks[0])
	}
	p := irregular(rng, 1000, 60, false)
	got := checked(t.Context(), t, p, pack.Quick)
	if slices.IsSorted(got.Order) {
		t.Error("nothing gained on an irregular graph")
	}
	if again := Search(t.Context(), p, pack.Quick); !slices.Equal(again.Order, got.Order) {
		t.Error("two runs differ")
	}
}

func TestCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got := checked(ctx, t, fanOut(100), pack.Thorough); got.Proved {
		t.Error("proved without searching")
	}
}

func BenchmarkSearch(b *testing.B) {
	run := func(name string, p Problem) {
		b.Run(fmt.Sprintf("%s/%d", name, len(p.Preds)), func(b *testing.B) {
			var got Result
			for b.Loop() {
				got = Search(b.Context(), p, pack.Normal)
			}
			listed := peaksOf(p, slices.Sorted(slices.Values(got.Order)))
			b.ReportMetric(float64(got.Peaks[0])/float64(listed[0]), "peak/listed")
		})
	}
	rng := rand.New(rand.NewPCG(1, 4))
	for _, reach := range []int{10, 60, 1000} {
		run(fmt.Sprint("irregular", reach), irregular(rng, 1000, reach, false))
	}
	run("ranks", irregular(rng, 1000, 30, true))
	for _, n := range []int{10_000, 100_000} {
		run("chain", irregular(rng, n, 1, false))
		run("fanout", fanOut(n/2-1))
		run("irregular10", irregular(rng, n, 10, false))
	}
}
