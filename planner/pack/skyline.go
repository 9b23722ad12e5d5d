package pack

import (
	"math"
	"math/bits"
)

// A skyline places items from the bottom up. It takes the lowest level stretch
// of what is built so far and puts there the best-ranked item whose life fits
// inside it; if none does, it raises the stretch to its lower neighbour.
// It knows only lifetimes, not pins or explicit conflicts.
type skyline struct {
	*model
	leaf []int32 // each item's node in tree

	tree  []waiting // a binary tree in which items with like lifetimes are close
	order []int32
	// A stretch is known by its first section.
	level      []int64 // gone for a section that starts no stretch
	next, prev []int32
	queue      []stretch // a heap, with stale entries
	visits     int
}

// waiting sums up the unplaced items under a node.
type waiting struct{ bestRank, lastLo, firstHi int32 }

type stretch struct {
	level int64
	lo    int32
}

const gone = -1

var nobody = waiting{math.MaxInt32, -1, math.MaxInt32}

func newSkyline(m *model) *skyline {
	leaves := 1 << bits.Len(uint(len(m.items)-1))
	s := &skyline{
		model: m,
		leaf:  make([]int32, len(m.items)),
		tree:  make([]waiting, 2*leaves),
		level: make([]int64, len(m.load)+1),
		next:  make([]int32, len(m.load)+1),
		prev:  make([]int32, len(m.load)+1),
	}
	zOrder := func(i int32) int64 { return spreadBits(m.items[i].lo)<<1 | spreadBits(m.items[i].hi) }
	for k, i := range ascending(len(m.items), zOrder) {
		s.leaf[i] = int32(leaves + k)
	}
	return s
}

// spreadBits moves bit k of v to bit 2k.
func spreadBits(v int32) int64 {
	x := int64(v)
	x = (x | x<<16) & 0x0000ffff0000ffff
	x = (x | x<<8) & 0x00ff00ff00ff00ff
	x = (x | x<<4) & 0x0f0f0f0f0f0f0f0f
	x = (x | x<<2) & 0x3333333333333333
	return (x | x<<1) & 0x5555555555555555
}

// place lays out the items, preferring them in the given order. It runs to the
// end unless the result stops being wanted.
func (s *skyline) place(order []int32, work *meter) (layout, bool) {
	s.reset(order)
	offsets := make([]int64, len(order))
	for left := len(order); left > 0; {
		low := s.pop()
		if s.level[low.lo] != low.level {
			continue
		}
		lo, hi := low.lo, s.next[low.lo]
		s.visits = 0
		rank := s.bestWithin(1, lo, hi, nobody.bestRank)
		if work.spend(150 + 10*s.visits); !work.wanted() {
			return layout{}, false
		}
		if rank == nobody.bestRank {
			wall := s.level[hi]
			if lo > 0 {
				wall = min(wall, s.level[s.prev[lo]])
			}
			s.raise(lo, wall)
			continue
		}
		i := order[rank]
		offsets[i] = alignUp(low.level, s.items[i].align)
		s.withdraw(i)
		s.build(lo, s.piecesOf(i), offsets[i])
		work.spend(200)
		left--
	}
	return s.layoutOf(offsets), true
}

func (s *skyline) reset(order []int32) {
	s.order = order
	for k := range s.tree {
		s.tree[k] = nobody
	}
	for rank, i := range order {
		s.tree[s.leaf[i]] = waiting{int32(rank), s.items[i].lo, s.items[i].hi}
	}
	for k := len(s.tree)/2 - 1; k > 0; k-- {
		s.tree[k] = s.tree[2*k].with(s.tree[2*k+1])
	}
	end := int32(len(s.load))
	s.level[0], s.level[end], s.next[0] = 0, never, end
	s.queue = append(s.queue[:0], stretch{})
}

func (a waiting) with(b waiting) waiting {
	return waiting{min(a.bestRank, b.bestRank), max(a.lastLo, b.lastLo), min(a.firstHi, b.firstHi)}
}

func (s *skyline) withdraw(i int32) {
	for k, sum := s.leaf[i], nobody; k > 0 && s.tree[k] != sum; k /= 2 {
		s.tree[k] = sum
		sum = sum.with(s.tree[k^1])
	}
}

// bestWithin returns the best rank under node k that lives within [lo, hi), if
// that is better than best.
func (s *skyline) bestWithin(k, lo, hi, best int32) int32 {
	s.visits++
	node := s.tree[k]
	if node.bestRank >= best || node.lastLo < lo || node.firstHi > hi {
		return best
	}
	if it := &s.items[s.order[node.bestRank]]; it.lo >= lo && it.hi <= hi {
		return node.bestRank
	}
	child := 2 * k
	if s.tree[child].bestRank != node.bestRank {
		child++
	}
	return s.bestWithin(child^1, lo, hi, s.bestWithin(child, lo, hi, best))
}

// build puts pieces on the stretch at lo, which has just left the queue.
func (s *skyline) build(lo int32, pieces []piece, offset int64) {
	hi, floor := s.next[lo], s.level[lo]
	at := lo
	cut := func(end int32, level int64) {
		if at < end {
			s.level[at], s.next[at], s.prev[end] = level, end, at
			at = end
		}
	}
	for _, p := range pieces {
		cut(p.lo, floor)
		cut(p.hi, offset+p.to)
	}
	cut(hi, floor)
	for at = lo; at < hi; {
		at = s.raise(at, s.level[at])
	}
}

// raise sets the level of the stretch at lo, joins it to neighbours of that
// level, and returns where it then ends.
func (s *skyline) raise(lo int32, level int64) int32 {
	hi := s.next[lo]
	for s.level[hi] == level {
		s.level[hi], hi = gone, s.next[hi]
	}
	if lo > 0 && s.level[s.prev[lo]] == level {
		s.level[lo], lo = gone, s.prev[lo]
	} else {
		s.level[lo] = level
		s.push(stretch{level, lo})
	}
	s.next[lo], s.prev[hi] = hi, lo
	return hi
}

func (a stretch) before(b stretch) bool {
	return a.level < b.level || a.level == b.level && a.lo < b.lo
}

// push and pop are container/heap without its allocation for each entry.
func (s *skyline) push(e stretch) {
	k := len(s.queue)
	s.queue = append(s.queue, e)
	for ; k > 0 && e.before(s.queue[(k-1)/2]); k = (k - 1) / 2 {
		s.queue[k] = s.queue[(k-1)/2]
	}
	s.queue[k] = e
}

func (s *skyline) pop() stretch {
	q, last := s.queue, len(s.queue)-1
	lowest, k := q[0], 0
	for child := 1; child < last; k, child = child, 2*child+1 {
		if child+1 < last && q[child+1].before(q[child]) {
			child++
		}
		if !q[child].before(q[last]) {
			break
		}
		q[k] = q[child]
	}
	q[k], s.queue = q[last], q[:last]
	return lowest
}
