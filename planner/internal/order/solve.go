package order

// maxBeamStages is the longest span that a beam takes whole. Its steps cost
// more with length, and tiles serve better beyond this.
const maxBeamStages = 4096

// maxWidth bounds a beam's memory.
const maxWidth = 1 << 14

// A solver lowers the peak of one span, as far as a floor below which nothing
// would be gained.
type solver struct {
	*graph
	goal  goal
	floor int64
	work  *budget

	order []int32
	peak  int64
	bound int64 // no order within the goal's limit has a lower peak
}

func solve(g *graph, goal goal, floor int64, work *budget) *solver {
	s := &solver{graph: g, goal: goal, floor: floor, work: work, order: g.listed()}
	s.peak, _ = g.peakStage(s.order, goal.rank)
	s.consider(s.eager(s.order))
	s.consider(s.eager(g.onDemand()))
	work.spend(8 * g.len())
	s.raiseBound()
	for width := 1; width <= maxWidth && g.len() <= maxBeamStages && !s.finished(); width *= 4 {
		before := s.peak
		s.bisect(width)
		if s.peak < before {
			s.raiseBound()
		}
	}
	return s
}

func (s *solver) target() int64 { return max(s.floor, s.bound) }

func (s *solver) finished() bool { return s.peak <= s.target() || s.work.spent() }

// consider keeps order if it is better than the best so far.
func (s *solver) consider(order []int32) {
	st, peak := newState(s.graph), usage{}
	for _, v := range order {
		peak = peak.max(st.run(v))
	}
	if peak.within(s.goal.at(s.peak - 1).limit) {
		s.order, s.peak = order, peak[s.goal.rank]
	}
}

func (s *solver) raiseBound() {
	if s.peak > s.target() {
		_, v := s.peakStage(s.order, s.goal.rank)
		s.bound = max(s.bound, s.leastDuring(v, s.goal.rank, s.work.share(4)))
	}
}

// bisect finds about the lowest limit that a beam of this width can meet. It
// tries the target first, which is often met; then it alternates between just
// below the best, where a failure ends the search, and halfway down.
func (s *solver) bisect(width int) {
	low := s.target()
	for try := 0; low < s.peak && !s.finished(); try++ {
		limit := s.peak - 1
		if try == 0 {
			limit = low
		} else if try%2 == 0 {
			limit = low + (s.peak-low)/2
		}
		a := runBeam(s.graph, s.goal.at(limit), width, s.work)
		if a.order != nil {
			s.consider(a.order)
			continue
		}
		low = a.next
		if a.exhaustive {
			s.bound = max(s.bound, min(a.next, s.peak))
		}
	}
}

// eager follows order, but runs each stage early that frees as much as it takes.
func (s *solver) eager(order []int32) []int32 {
	st, out := newState(s.graph), make([]int32, 0, len(order))
	for _, v := range order {
		if !st.done.has(v) {
			out = st.advance(v, s.goal.at(s.peak-1), out)
		}
	}
	return out
}

// onDemand returns the order that runs each stage only when a final stage
// needs it: depth first, which suits wide graphs too long for a beam.
func (g *graph) onDemand() []int32 {
	order := make([]int32, 0, g.len())
	visited := make([]int, g.len()) // predecessors, and then the stage itself
	var stack []int32
	for last := range g.len() {
		if len(g.succs[last]) == 0 {
			stack = append(stack, int32(last))
		}
		for len(stack) > 0 {
			v := stack[len(stack)-1]
			i := visited[v]
			visited[v]++
			if i == len(g.preds[v]) {
				order, stack = append(order, v), stack[:len(stack)-1]
			} else if p := g.preds[v][i]; visited[p] == 0 {
				stack = append(stack, p)
			}
		}
	}
	return order
}
