package layout

import (
	"slices"

	"github.com/wsplan/wsplan/planner/internal/liveness"
	"github.com/wsplan/wsplan/planner/internal/schedule"
)

// bestStack serves where conflicts are too many to list, as between long streams
// that seldom meet. It splits the chains into shelves that share no bytes with
// each other, once by their slots alone and once by their lanes too.
func (p *packer) bestStack(chains []liveness.Chain) (placement, error) {
	bySlots := func(i int32) int {
		if p.lives.Roots[chains[i][0]].State {
			return 0
		}
		return p.lives.Slots(chains[i])
	}
	byLane := func(i int32) int {
		if slots := bySlots(i); slots != 1 {
			return -slots
		}
		return p.lives.Lane(chains[i][0])
	}
	all := schedule.Listed(len(chains))
	laned, slotted := liveness.GroupBy(all, byLane), liveness.GroupBy(all, bySlots)
	best, err := p.stack(chains, laned)
	if err != nil || best.height <= p.Enough || len(laned) == len(slotted) {
		return best, err
	}
	other, err := p.stack(chains, slotted)
	if other.height < best.height {
		best = other
	}
	return best, err
}

func (p *packer) stack(chains []liveness.Chain, shelves [][]int32) (placement, error) {
	whole := placement{offsets: make([][]int64, len(chains))}
	until := make([]int32, len(p.lives.Roots))
	for _, shelf := range shelves {
		members := make([]liveness.Chain, len(shelf))
		for i, chain := range shelf {
			members[i] = chains[chain]
		}
		placed, err := p.shelf(members, until)
		if err != nil {
			return placement{}, err
		}
		base := liveness.RoundUp(whole.height, p.lives.Align)
		for i, chain := range shelf {
			for _, offset := range placed.offsets[i] {
				whole.offsets[chain] = append(whole.offsets[chain], base+offset)
			}
		}
		whole.height = base + placed.height
	}
	return whole, nil
}

// shelf packs one frame of the chains, and repeats that for as many frames as
// can meet. A small shelf is better served by listing its conflicts.
func (p *packer) shelf(chains []liveness.Chain, until []int32) (placement, error) {
	roots := slices.Concat(chains...)
	exact, slots := p.lives.Intervals(roots, until), p.lives.Slots(roots)
	if (!exact || slots > 1) && len(chains) <= manyRoots {
		if problem, sparse := conflictProblem(p.lives, chains); sparse {
			return p.solve(problem, 0)
		}
	}
	placed, err := p.solve(intervalProblem(p.lives, chains, until), 0)
	stride := liveness.RoundUp(placed.height, p.lives.Align)
	for slot := 1; slot < slots; slot++ {
		for i, offsets := range placed.offsets {
			placed.offsets[i] = append(offsets, offsets[0]+int64(slot)*stride)
		}
		placed.height += stride
	}
	return placed, err
}
