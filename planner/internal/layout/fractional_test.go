package layout

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wsplan/wsplan/planner/internal/liveness"
	"github.com/wsplan/wsplan/planner/internal/plantest"
	"github.com/wsplan/wsplan/planner/pack"
)

// eachWidest visits the conflicts of small random programs, with a slot for each frame.
func eachWidest(t *testing.T, visit func(seed uint64, g *conflictGraph)) {
	t.Helper()
	visited := 0
	for seed := range uint64(200) {
		lives := liveness.Of(plantest.Listed(plantest.RandomProgram(t, seed, 14)))[0]
		if len(lives.Roots) > 0 && len(lives.SafeOffers()) == 0 && lives.RootPrecedence().IsExact() {
			visit(seed, newConflictGraph(lives, fewestSlots(lives, lives.Chains(nil)).widened(lives, lives.Schedule.Frames)))
			visited++
		}
	}
	if visited < 50 {
		t.Errorf("only %d programs were visited", visited)
	}
}

func TestTheFractionalBoundIsNearThePeakOrAboveAndBelowEveryLayout(t *testing.T) {
	eachWidest(t, func(seed uint64, g *conflictGraph) {
		bound := liveness.RoundUp(g.fractionalBound(t.Context(), 1<<20), g.lives.Align)
		l, err := Smallest(t.Context(), g.lives, Options{Effort: pack.Quick})
		if peak := g.lives.Bound(t.Context()); err != nil || bound < peak/10*8 || bound > l.Arena.Size {
			t.Errorf("seed %d: the peak is %d, the bound %d and a layout %d; %v", seed, peak, bound, l.Arena.Size, err)
		}
	})
}

func TestNoSetWithoutConflictsIsDearerThanThePathFromItsFirstCell(t *testing.T) {
	eachWidest(t, func(seed uint64, g *conflictGraph) {
		sets, conflict, random := g.newSharingSets(), g.conflictMatrix(), rand.New(rand.NewPCG(seed, 1))
		prices := make([]int64, len(g.cells))
		for i := range prices {
			prices[i] = random.Int64N(10)
		}
		var extend func(set []int) int64
		extend = func(set []int) (most int64) {
			last := set[len(set)-1]
			for next := last + 1; next < len(prices); next++ {
				if !slices.ContainsFunc(set, func(i int) bool { return conflict[sets.cells[i]][sets.cells[next]] }) {
					most = max(most, extend(append(set, next)))
				}
			}
			return most + prices[last]
		}
		// The sets to try double with each cell.
		for first := max(len(prices)-24, 0); first < len(prices); first++ {
			if _, got := sets.dearest(first, prices); got < extend([]int{first}) {
				t.Errorf("seed %d: the path from %d costs %d, but a set costs %d", seed, first, got, extend([]int{first}))
			}
		}
	})
}
