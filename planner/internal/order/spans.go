package order

import (
	"cmp"
	"slices"
)

// A search holds the best order so far and improves it span by span.
type search struct {
	*graph
	segments []span
	order    []int32
	// By position in the order: what is live before each stage, and while it runs.
	before, during []usage
	// As of the last survey. Reordering a span moves nothing in or out of
	// another, so these stay good for all the spans of one pass.
	position    []int32
	first, last []int32 // positions of each block's users
	local       []int32 // scratch: each block's number in a span, plus one
}

func newSearch(g *graph) *search {
	n, blocks := g.len(), len(g.blocks)
	s := &search{
		graph: g, segments: g.segments(), order: g.listed(),
		before: make([]usage, n), during: make([]usage, n), position: make([]int32, n),
		first: make([]int32, blocks), last: make([]int32, blocks), local: make([]int32, blocks),
	}
	s.survey()
	return s
}

func (s *search) whole() span { return span{0, s.len()} }

// survey brings all that follows from the order up to date.
func (s *search) survey() {
	st := newState(s.graph)
	for i, v := range s.order {
		s.position[v] = int32(i)
		s.before[i] = st.live
		s.during[i] = st.run(v)
		for _, b := range s.uses[v] {
			s.last[b] = int32(i)
		}
	}
	for i, v := range slices.Backward(s.order) {
		for _, b := range s.uses[v] {
			s.first[b] = int32(i)
		}
	}
}

// peak returns the highest use in a span, or at the start if that is higher.
func (s *search) peak(sp span) usage {
	peak := s.start
	for _, u := range s.during[sp.from:sp.to] {
		peak = peak.max(u)
	}
	return peak
}

// minimise pursues a goal and reports whether its peak is proved lowest.
func (s *search) minimise(g goal, work *budget) bool {
	peak, bound := s.lower(s.segments, g, s.start[g.rank], work.share(2))
	// Tiles of one size are shifted while that helps, then made longer.
	for size := 24; size <= maxBeamStages && size < 2*s.len(); size *= 2 {
		for shift, idle := 0, 0; idle < 3 && peak > bound && !work.spent(); shift++ {
			before := peak
			peak, _ = s.lower(s.tiles(size, shift%3*size/3), g, bound, work.share(3))
			work.spend(s.len())
			if idle++; peak < before {
				idle = 0
			}
		}
	}
	return peak <= bound
}

// tiles cuts the segments at every size positions, from shift.
func (s *search) tiles(size, shift int) []span {
	var tiles []span
	for _, seg := range s.segments {
		for from := seg.from - shift; from < seg.to; from += size {
			tiles = append(tiles, span{max(from, seg.from), min(from+size, seg.to)})
		}
	}
	return tiles
}

// lower reorders spans that cover the order, the highest first, and each only
// as far as the floor or the ones before it came down. It returns the new
// peak, and a bound (at least floor) on orders that keep stages in their spans.
func (s *search) lower(spans []span, g goal, floor int64, work *budget) (peak, bound int64) {
	type job struct {
		span
		peak int64
	}
	var jobs []job
	bound = floor
	for _, sp := range spans {
		if p := s.peak(sp)[g.rank]; sp.len() == 1 {
			bound = max(bound, p)
		} else if p > floor {
			jobs = append(jobs, job{sp, p})
		}
	}
	slices.SortStableFunc(jobs, func(a, b job) int { return cmp.Compare(b.peak, a.peak) })

	peak, moved := bound, false
	for _, j := range jobs {
		if j.peak <= peak || work.ctx.Err() != nil {
			peak = max(peak, j.peak)
			break
		}
		found := solve(s.extract(j.span), g, peak, work.share(2))
		peak, bound = max(peak, found.peak), max(bound, found.bound)
		if found.peak < j.peak {
			stages := slices.Clone(s.order[j.from:j.to])
			for i, v := range found.order {
				s.order[j.from+i] = stages[v]
			}
			moved = true
		}
	}
	if moved {
		s.survey()
	}
	return peak, bound
}

// extract returns a span as a graph of its own, numbered in its present order.
func (s *search) extract(sp span) *graph {
	n, from := sp.len(), int32(sp.from)
	g := &graph{start: s.before[sp.from], uses: make([][]int32, n), offers: make([][]offer, n), preds: make([][]int32, n)}
	var blocks, store []int32
	for i, v := range s.order[sp.from:sp.to] {
		mark := len(store)
		for _, p := range s.preds[v] {
			if s.position[p] >= from {
				store = append(store, s.position[p]-from)
			}
		}
		g.preds[i], mark = store[mark:], len(store)
		for _, b := range s.uses[v] {
			if s.local[b] == 0 {
				blocks = append(blocks, b)
				s.local[b] = int32(len(blocks))
			}
			store = append(store, s.local[b]-1)
		}
		g.uses[i] = store[mark:]
		for _, o := range s.offers[v] {
			g.offers[i] = append(g.offers[i], offer{s.local[o.in] - 1, o.saves})
		}
	}
	g.succs = invert(n, n, func(v int) []int32 { return g.preds[v] })
	g.blocks = make([]Block, len(blocks))
	for i, users := range invert(n, len(blocks), func(v int) []int32 { return g.uses[v] }) {
		b := blocks[i]
		s.local[b] = 0
		block := s.blocks[b]
		block.Users = users
		block.FromStart = block.FromStart || s.first[b] < from
		block.ToEnd = block.ToEnd || int(s.last[b]) >= sp.to
		g.blocks[i] = block
	}
	return g
}
