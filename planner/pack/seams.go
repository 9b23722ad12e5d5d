package pack

import "slices"

// Bounds on the stacks that a pass weighs.
const (
	tallestStack  = 8  // items
	stacksPerItem = 64 // on average
)

// A seam is where bytes pass from what ends to what starts.
type seam struct {
	section     int32
	size, align int64
}

// A pile is some items with the same life, and their total size.
type pile struct {
	items []int32
	size  int64
}

// hasPlainSeams reports whether stackAtSeams may be used, and is worth its time.
func (m *model) hasPlainSeams() bool {
	return !m.aligned && m.stride == 1 && m.pins == 0 && len(m.items) <= 4096
}

// stackAtSeams stacks items with the same life only where the stack can then be
// chained to another. Stacking them all joins items that belong far apart, and
// hides those seams. Small stacks go first, since large ones often match by chance.
func (p *gluePass) stackAtSeams(work *meter) {
	p.sortByLife()
	piles := make([]pile, 0, len(p.order))
	for k := range p.order {
		piles = append(piles, pile{p.order[k : k+1], p.items[p.order[k]].size})
	}
	place := make([]int32, len(p.items))
	for k, i := range p.order {
		place[i] = int32(k)
	}
	ending, starting := map[seam][]int32{}, map[seam][]int32{}
	used := make([]bool, len(p.items))
	free := func(items []int32) bool {
		return items != nil && !slices.ContainsFunc(items, func(i int32) bool { return used[i] })
	}
	for left := stacksPerItem * len(p.order); len(piles) > 0 && len(piles[0].items) <= tallestStack && !p.glued; {
		var taller []pile
		work.spend(150 * len(piles))
		for _, s := range piles {
			it := p.items[s.items[0]]
			start, end := seam{it.lo, s.size, 1}, seam{it.hi, s.size, 1}
			other := ending[start]
			if !free(other) {
				other = starting[end]
			}
			if free(other) && free(s.items) {
				p.pileUp(s.items, used)
				p.pileUp(other, used)
			}
			starting[start], ending[end] = s.items, s.items
			for _, next := range p.order[place[s.items[len(s.items)-1]]+1:] {
				if left--; left < 0 || p.items[next].lo != it.lo || p.items[next].hi != it.hi {
					break
				}
				taller = append(taller, pile{append(slices.Clip(s.items), next), s.size + p.items[next].size})
			}
		}
		piles = taller
	}
	p.order = slices.DeleteFunc(p.order, func(i int32) bool { return p.host[i] != i })
}

func (p *gluePass) pileUp(items []int32, used []bool) {
	base := &p.items[items[0]]
	for k, i := range items {
		if used[i] = true; k > 0 {
			p.host[i], p.within[i], p.glued = items[0], base.size, true
			base.size += p.items[i].size
		}
	}
}
