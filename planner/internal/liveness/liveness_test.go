package liveness_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/graph"
	"github.com/wsplan/wsplan/internal/ir"
	"github.com/wsplan/wsplan/planner/internal/liveness"
	"github.com/wsplan/wsplan/planner/internal/plantest"
)

func livesOf(t *testing.T, yaml string, m req.Memory) *liveness.Lives {
	p := plantest.Program(t, "align: 1\n"+yaml)
	return liveness.Of(plantest.Listed(p))[p.ArenaFor(m)]
}

func TestTheBoundFollowsTheScheduleAndNotTheList(t *testing.T) {
	for _, c := range []struct {
		yaml   string
		memory req.Memory
		want   int64
	}{
		{"stages: [{name: a, workspace: {device: 3}}, {name: b, workspace: {device: 4}}]", req.Device, 4},
		{"stages: [{name: a, workspace: {device: 3}}, {name: b, stream: x, workspace: {device: 4}}]", req.Device, 7},
		{"stages: [{name: a, workspace: {device: 3}}, {name: b, stream: x, after: a, workspace: {device: 4}}]", req.Device, 4},
		{"stages: [{name: a, workspace: {pinned: 3}}, {name: b, workspace: {pinned: 4}}]", req.Pinned, 7},
		{"stages: [{name: a, workspace: {host: 3}}, {name: b, stream: x, workspace: {host: 4}}]", req.Host, 4},
		{"frames: 3\nbuffers: {o: {size: 5, role: output}}\nstages: [{name: a, writes: o, workspace: {device: 1}}]", req.Device, 16},
		// At most four are in use at once, but with offsets that repeat every three frames all six must lie apart.
		{"frames: 3\nbuffers: {x: 1, y: 1}\nstages: [{name: a, stream: s, writes: x}, {name: b, reads: x, writes: y}, {name: c, stream: t, reads: y}]", req.Device, 6},
		{"buffers: {i: {size: 4, role: input}, o: {size: 6, role: output}}\nstages: [{name: a, reads: i, writes: o, inplace: {o: i}}]", req.Device, 6},
	} {
		if got := livesOf(t, c.yaml, c.memory).Bound(t.Context()); got != c.want {
			t.Errorf("%s\nhas the bound %d, not %d", c.yaml, got, c.want)
		}
	}
}

func TestOnlyWhatCrossesStreamsNeedsSlots(t *testing.T) {
	l := livesOf(t, `frames: 3
buffers: {near: 1, far: 1, kept: {size: 1, role: state}}
stages: [{name: a, reads: kept, writes: near}, {name: b, reads: near, writes: far}, {name: c, stream: x, reads: far}]`, req.Device)
	if got := []int{l.Slots([]int32{0}), l.Slots([]int32{1}), l.Slots([]int32{2})}; !slices.Equal(got, []int{1, 3, 1}) {
		t.Errorf("got %v", got)
	}
}

func TestAReaderOnAnotherStreamBlocksAnOffer(t *testing.T) {
	l := livesOf(t, `buffers: {i: {size: 1, role: input}, o: {size: 1, role: output}}
stages: [{name: peek, stream: x, reads: i}, {name: a, reads: i, writes: o, inplace: {o: i}}]`, req.Device)
	if got := l.Obstacle(&l.Offers[0]); got != 0 || len(l.SafeOffers()) > 0 {
		t.Errorf("the obstacle is stage %d", got)
	}
}

func TestSlotsMayShareIfNoneOfTheirFramesMeet(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		for _, l := range liveness.Of(plantest.Listed(plantest.RandomProgram(t, seed, 14))) {
			for pair := range len(l.Roots) * len(l.Roots) {
				a, b := pair/len(l.Roots), pair%len(l.Roots)
				periodA, periodB := 1+random.IntN(6), 1+random.IntN(6)
				slotA, slotB, want := random.IntN(periodA), random.IntN(periodB), true
				for m := slotA; m < 80; m += periodA {
					for n := slotB; n < 80; n += periodB {
						want = want && (m <= n && l.Before(&l.Spans[a], &l.Spans[b], n-m) || n <= m && l.Before(&l.Spans[b], &l.Spans[a], m-n))
					}
				}
				if got := l.RootPrecedence().MayShare(int32(a), slotA, periodA, int32(b), slotB, periodB); got != want {
					t.Fatalf("seed %d: slot %d of %d of root %d, and %d of %d of root %d: got %v", seed, slotA, periodA, a, slotB, periodB, b, got)
				}
			}
		}
	}
}

// heaviestAntichain is a textbook maximum flow over every pair of roots, for one frame.
func heaviestAntichain(l *liveness.Lives) (bytes int64) {
	n := len(l.Roots)
	demand, flow := make([]int64, n), make([]int64, n*n)
	for i, root := range l.Roots {
		demand[i] = root.Size
	}
	var seen []bool
	var push func(a int, most int64) int64
	push = func(a int, most int64) int64 {
		for b := range n {
			if seen[b] || !l.Before(&l.Spans[a], &l.Spans[b], 0) {
				continue
			}
			seen[b] = true
			sent := min(most, demand[b])
			demand[b] -= sent
			for other := 0; other < n && sent == 0; other++ {
				if flow[other*n+b] > 0 {
					sent = push(other, min(most, flow[other*n+b]))
					flow[other*n+b] -= sent
				}
			}
			if flow[a*n+b] += sent; sent > 0 {
				return sent
			}
		}
		return 0
	}
	for a, root := range l.Roots {
		left := root.Size
		for sent := int64(1); left > 0 && sent > 0; left -= sent {
			seen = make([]bool, n)
			sent = push(a, left)
		}
		bytes += left
	}
	return bytes
}

func TestThePeakOfALongPipelineIsTheHeaviestAntichain(t *testing.T) {
	for seed := range uint64(12) {
		g, err := graph.New(plantest.Application(plantest.Applications[int(seed)%len(plantest.Applications)], 300, 2+int(seed/2), seed))
		if err != nil {
			t.Fatal(err)
		}
		l := liveness.Of(plantest.Listed(ir.Of(g)))[0]
		if got, want := l.Peak().Bytes, heaviestAntichain(l); got != want {
			t.Errorf("seed %d: got %d, not %d", seed, got, want)
		}
	}
}
