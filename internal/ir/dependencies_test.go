package ir_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/internal/ir"
)

func addBuffer(p *ir.Program, b ir.Buffer) ir.BufferID {
	b.Owner = ir.NoStage
	if b.Role != plan.Temp || b.Size == 0 {
		b.Root = ir.BufferID(len(p.Buffers))
	}
	p.Buffers = append(p.Buffers, b)
	return ir.BufferID(len(p.Buffers) - 1)
}

// cache returns a program with one piece of state, of which each stage uses a view. The function
// gives a stage's bytes, how it uses them, and whether it comes after the stage before.
func cache(stages int, view func(stage int) (from, to int64, mode ir.Mode, chained bool)) *ir.Program {
	p := ir.NewProgram()
	p.Frames, p.Streams = 2, append(p.Streams, "main")
	root := addBuffer(&p, ir.Buffer{Size: 1 << 30, Role: plan.State})
	for i := range stages {
		from, to, mode, chained := view(i)
		s, name := ir.Stage{Stream: 1}, []ir.BufferID{addBuffer(&p, ir.Buffer{Root: root, Offset: from, Size: to - from})}
		if mode == ir.Read {
			s.Reads = name
		} else {
			s.Writes = name
		}
		if chained && i > 0 {
			s.After = []ir.StageID{ir.StageID(i - 1)}
		}
		p.Stages = append(p.Stages, s)
	}
	return &p
}

// closure returns, for each stage of two frames, all that it comes after.
func closure(stages int, direct func(stage, earlier, back int) bool) []*big.Int {
	var all []*big.Int
	for n := range 2 * stages {
		set := new(big.Int)
		for m := range n {
			if direct(n%stages, m%stages, n/stages-m/stages) {
				set.SetBit(set.Or(set, all[m]), m, 1)
			}
		}
		all = append(all, set)
	}
	return all
}

func TestDependenciesOrderExactlyTheUsesThatConflict(t *testing.T) {
	const stages = 120
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		p := cache(stages, func(int) (int64, int64, ir.Mode, bool) {
			from, chained := random.Int64N(100), random.IntN(2+int(seed%8)) > 0
			if random.IntN(2) == 0 {
				return from, from + 1 + random.Int64N(1+int64(seed%3)*10), ir.Write, chained
			}
			return from / 2, from/2 + 1 + random.Int64N(80), ir.Read, chained
		})
		waits := p.Dependencies()
		got := closure(stages, func(stage, earlier, back int) bool {
			return slices.ContainsFunc(waits[stage], func(w ir.Wait) bool { return int(w.For) == earlier && int(w.Back) == back })
		})
		want := closure(stages, func(stage, earlier, back int) bool {
			a, b := p.Buffers[1+stage], p.Buffers[1+earlier]
			overlap := max(a.Offset, b.Offset) < min(a.Offset+a.Size, b.Offset+b.Size)
			return overlap && len(p.Stages[stage].Writes)+len(p.Stages[earlier].Writes) > 0 ||
				back == 0 && slices.Contains(p.Stages[stage].After, ir.StageID(earlier))
		})
		for n := range want {
			if got[n].Cmp(want[n]) != 0 {
				t.Fatalf("seed %d: step %d comes after %b, want %b", seed, n, got[n], want[n])
			}
		}
	}
}

func TestAGrowingOrSlidingViewTakesLinearWork(t *testing.T) {
	const stages = 20_000
	for _, window := range []int64{stages, 1000} {
		p := cache(stages, func(stage int) (int64, int64, ir.Mode, bool) {
			step := int64(stage / 2)
			if stage%2 == 0 {
				return step, step + 1, ir.Write, true
			}
			return max(step-window, 0), step + 1, ir.Read, true
		})
		if _, tooMany := p.TooManyDependencies(p.UsesByRoot(), 4*stages); tooMany {
			t.Errorf("with a window of %d, more than 4 segments are visited for each stage", window)
		}
		if _, tooMany := p.TooManyDependencies(p.UsesByRoot(), stages); !tooMany {
			t.Errorf("with a window of %d, the work is not counted", window)
		}
	}
}

func TestHistoryAndPoolsWaitForEarlierFramesStillInFlight(t *testing.T) {
	p := &plan.Plan{
		Workers: []string{"post"},
		Stages: []plan.Stage{
			{Name: "decode", Stream: "a", Writes: []string{"pool"}},
			{Name: "convert", Stream: "b", Reads: []string{"pool"}, Writes: []string{"x"}, History: []plan.History{{Buffer: "x", Back: 1}}},
			{Name: "publish", Stream: "post", History: []plan.History{{Buffer: "x", Back: 2}, {Buffer: "x", Back: 3}}},
		},
		Buffers: []plan.Buffer{{Name: "pool", Size: 1, Role: plan.External, Slots: 2}, {Name: "x", Size: 1, Memory: req.Host}},
	}
	for frames, want := range map[int]string{
		1: "convert<decode@0",
		2: "convert<decode@0 convert<convert@1!",
		3: "decode<decode@2 decode<convert@2 convert<decode@0 convert<convert@1! publish<convert@2",
	} {
		p.Frames = frames
		var got []string
		for _, w := range slices.Concat(ir.Decode(p).Dependencies()...) {
			got = append(got, fmt.Sprint(p.Stages[w.Stage].Name, "<", p.Stages[w.For].Name, "@", w.Back, map[bool]string{true: "!"}[w.ByHost]))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("with %d frames: got %v, want %s", frames, got, want)
		}
	}
}
