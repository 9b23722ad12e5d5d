package order

import "slices"

// A block is small if this many of it fit in the peak.
const smallShare = 256

// considerCoarse searches as if small blocks were free. A model that computes
// its shapes has hundreds of them, and their orders would fill a beam while
// making next to no difference.
func (s *solver) considerCoarse() {
	coarse, small := s.withoutSmall(s.goal.rank, s.peak/smallShare)
	if small <= s.len()/8 {
		return
	}
	found := solve(coarse, s.goal, s.floor, s.work.share(3))
	s.consider(found.order)
	s.consider(s.eager(coarse.postponeFree(found.order)))
	s.work.spend(4 * s.len())
}

// withoutSmall returns g with a rank's blocks of at most size emptied, and how many those are.
func (g *graph) withoutSmall(rank int, size int64) (coarse *graph, emptied int) {
	c := *g
	c.blocks, c.offers = slices.Clone(g.blocks), make([][]offer, g.len())
	for i, b := range c.blocks {
		if b.Rank == rank && 0 < b.Size && b.Size <= size && !b.FromStart {
			c.blocks[i].Size = 0
			emptied++
		}
	}
	for v, offers := range g.offers {
		c.offers[v] = slices.DeleteFunc(slices.Clone(offers), func(o offer) bool { return g.blocks[o.in].Rank == rank && o.saves <= size })
	}
	return &c, emptied
}

// postponeFree follows order, but runs a stage whose blocks are all empty only when another needs it.
func (g *graph) postponeFree(order []int32) []int32 {
	wanted := slices.DeleteFunc(slices.Clone(order), func(v int32) bool {
		return len(g.succs[v]) > 0 && !slices.ContainsFunc(g.uses[v], func(b int32) bool { return g.blocks[b].Size > 0 })
	})
	return g.onDemand(wanted)
}
