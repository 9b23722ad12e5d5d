package pack

import (
	"math/bits"
	"slices"
)

// findCliques gives a graph of explicit conflicts a heavy clique around each
// item, and one for each moment of the lifetimes' hint. Any cliques are sound;
// heavier ones prune more.
func (g *graph) findCliques(work *meter) {
	f := newCliqueFinder(g, work)
	g.stakes = make([][]stake, len(g.items))
	allowance := min(work.limit, 60e6)
	crowds := g.crowds()
	byStart := ascending(len(g.items), func(i int32) int64 { return int64(g.items[i].lo) })
	var live []int32
	for t := range int32(len(crowds)) {
		live = slices.DeleteFunc(live, func(i int32) bool { return g.items[i].hi <= t })
		fresh := len(live)
		for ; len(byStart) > 0 && g.items[byStart[0]].lo == t; byStart = byStart[1:] {
			live = append(live, byStart[0])
		}
		// Spread the allowance over time; past it, only see that every item has a clique.
		affordable := func() bool { return work.used < allowance-allowance*int64(len(byStart))/int64(len(g.items)) }
		if affordable() {
			f.record(f.grow(live))
		}
		for k := fresh; k < len(live); k++ {
			if affordable() {
				f.record(f.grow(live[k : k+1]))
				f.record(f.improve(live[k]))
			} else if len(g.stakes[live[k]]) == 0 {
				f.record(f.grow(live[k:]))
			}
		}
	}
}

// A cliqueFinder numbers the items from the largest down, so that the first
// bit of a set is its largest item.
type cliqueFinder struct {
	*graph
	work       *meter
	bySize     []int32
	number     []int32
	neighbours []bitset
	seen       map[uint64]bool

	clique, joiners bitset
}

type bitset []uint64

func (s bitset) has(k int32) bool { return s[k/64]>>(k%64)&1 != 0 }
func (s bitset) add(k int32)      { s[k/64] |= 1 << (k % 64) }

func (s bitset) intersect(t bitset) {
	for w := range s {
		s[w] &= t[w]
	}
}

func newCliqueFinder(g *graph, work *meter) *cliqueFinder {
	n := len(g.items)
	words := (n + 63) / 64
	slab := make(bitset, (n+2)*words)
	f := &cliqueFinder{
		graph: g, work: work, bySize: g.ranked(bySize, nil, work), number: make([]int32, n), seen: map[uint64]bool{},
		neighbours: make([]bitset, n), clique: slab[n*words:][:words], joiners: slab[(n+1)*words:],
	}
	for k, i := range f.bySize {
		f.number[i] = int32(k)
	}
	for i, to := range g.edges.to {
		f.neighbours[i] = slab[i*words:][:words]
		for _, j := range to {
			f.neighbours[i].add(f.number[j])
		}
		work.spend(2 * len(to))
	}
	return f
}

// grow makes a maximal clique: the first seed, then the other seeds that can
// join, then the largest items that can.
func (f *cliqueFinder) grow(seeds []int32) (members []int32) {
	clear(f.clique)
	copy(f.joiners, f.neighbours[seeds[0]])
	join := func(i int32) {
		members = append(members, i)
		f.clique.add(f.number[i])
		f.joiners.intersect(f.neighbours[i])
	}
	join(seeds[0])
	for _, i := range seeds[1:] {
		if f.joiners.has(f.number[i]) {
			join(i)
		}
	}
	for w := range f.joiners {
		for f.joiners[w] != 0 {
			join(f.bySize[64*w+bits.TrailingZeros64(f.joiners[w])])
		}
	}
	f.work.spend(len(members) * (20 + len(f.clique)))
	return members
}

// improve grows a clique around keep, then lets in any item that outweighs the
// members it would push out, for as long as there is one.
func (f *cliqueFinder) improve(keep int32) []int32 {
	members := f.grow([]int32{keep})
	for swaps := 0; swaps < 16; swaps++ {
		f.work.spend(len(f.edges.to[keep]) * (4 + len(f.clique)))
		k := slices.IndexFunc(f.edges.to[keep], f.outweighsRivals)
		if k < 0 {
			break
		}
		members = f.grow(append([]int32{f.edges.to[keep][k]}, members...))
	}
	return members
}

func (f *cliqueFinder) outweighsRivals(i int32) bool {
	gain := f.items[i].size
	for w, word := range f.clique {
		for rivals := word &^ f.neighbours[i][w]; rivals != 0; rivals &= rivals - 1 {
			if gain -= f.items[f.bySize[64*w+bits.TrailingZeros64(rivals)]].size; gain <= 0 {
				return false
			}
		}
	}
	return true
}

// record adds the clique last grown to the graph, unless it is there already.
func (f *cliqueFinder) record(members []int32) {
	var hash uint64
	for _, word := range f.clique {
		hash = bits.RotateLeft64((hash^word)*0x9e3779b97f4a7c15, 29)
	}
	if f.seen[hash] && !slices.ContainsFunc(members, func(i int32) bool { return len(f.stakes[i]) == 0 }) {
		return
	}
	f.seen[hash] = true
	id := int32(len(f.members))
	var weight, padding int64
	for _, i := range members {
		least := f.items[i].size
		for k, reach := range f.edges.reach[i] {
			if reach < least && f.clique.has(f.number[f.edges.to[i][k]]) {
				least = reach
			}
		}
		f.work.spend(20 + len(f.edges.reach[i]))
		bytes := alignUp(least, f.stride)
		weight, padding = weight+bytes, max(padding, bytes-least)
		if last := len(f.stakes[i]) - 1; last >= 0 && f.stakes[i][last].hi == id && f.stakes[i][last].bytes == bytes {
			f.stakes[i][last].hi++
		} else {
			f.stakes[i] = append(f.stakes[i], stake{id, id + 1, bytes})
		}
	}
	f.members, f.weight = append(f.members, members), append(f.weight, weight-padding)
}
