package pack

import (
	"math/rand/v2"
	"slices"
)

// A solver decides which placers and searches to run on a model, and for how long.
type solver struct {
	*model
	standings
	work     *meter
	culprits []int32 // items that need the bound
	progress func()
}

func newSolver(m *model, goal int64, work *meter) *solver {
	s := &solver{model: m, work: work, standings: standings{best: layout{height: never}, goal: goal}}
	s.accept(m.loadBound())
	return s
}

// accept takes what is new in a finding.
func (s *solver) accept(f finding) {
	before := s.standings
	if s.standings = s.with(f); s.bound > before.bound {
		s.culprits = f.culprits
	}
	if s.progress != nil && (s.best.height < before.best.height || s.bound > before.bound) {
		s.progress()
	}
}

// Sizes of models, in items.
const (
	repairable = 1 << 9  // from here, mending part of a layout is cheaper than making another
	huge       = 1 << 18 // from here, first fit and best fit take too long
)

func (s *solver) solve(effort Effort) {
	if len(s.items) == 0 {
		s.accept(finding{layout: s.stack()})
		return
	}
	b := s.budget(effort)
	g := &greedy{model: s.model}
	s.open(g)
	if s.best.offsets == nil {
		s.accept(finding{layout: s.stack()})
	}
	if !s.settled() {
		lanes := s.lanes(min(b.steps, b.patience), 1)
		if s.repairable() && effort != Quick {
			lanes = append(lanes, newRepairLane(s.model))
		}
		s.race(lanes, b)
	}
	s.close(g)
}

// A budget limits the lanes, in steps.
type budget struct {
	steps    int64
	patience int64 // since the gap between the best layout and the goal last shrank
}

// budget grows with the number of free items, so that a small problem that
// resists proof ends soon. So does one whose bound is likely to be out of reach.
func (m *model) budget(effort Effort) budget {
	free := int64(len(m.items) - m.pins)
	few := min(free, 1000)
	normal := budget{steps: 1e9 + 2000*free, patience: 2e6 + 300*few*few*few}
	switch {
	case int64(m.pins) > free:
		normal.patience = 5e5 + 10_000*few + 200*few*few
	case m.edges != nil:
		normal.patience = 5e5 + 10_000*few + 200*few*few + 10*few*few*few
	}
	switch effort {
	case Quick:
		return budget{1e5 + 1000*few, 1e5 + 1000*few}
	case Thorough:
		return budget{3e10 + 20_000*free, 200 * normal.patience}
	default:
		return normal
	}
}

func (s *solver) repairable() bool { return s.edges == nil && len(s.items)-s.pins >= repairable }

// open runs greedy passes until one settles the question. On a large model a
// pass often overshoots in only a few places, so each gets a brief repair.
func (s *solver) open(g *greedy) {
	rankings := []ranking{byPressure, byArea, byStart, byEnd}
	if s.aligned {
		rankings = append(rankings, byAlign)
	}
	if len(s.items) >= huge {
		rankings = rankings[:2]
	}
	for _, r := range rankings {
		if s.settled() || !s.work.running() {
			return
		}
		before := s.work.used
		l := g.place(s.ranked(r, nil, s.work), bottomUp, s.best.height, s.work)
		if s.accept(finding{layout: l}); l.offsets != nil && s.repairable() && !s.settled() {
			from, work := s.standings, newMeter(s.work.ctx, s.work.used-before)
			from.best = l
			s.accept(newRepairLane(s.model).advance(from, work))
			s.work.used += work.used
		}
	}
}

// close sees to it that the layout is no higher than the usual rules would give.
func (s *solver) close(g *greedy) {
	for _, by := range [...]placer{firstFit, bestFit} {
		if !s.settled() && len(s.items) < huge && s.work.running() {
			s.accept(finding{layout: g.place(s.ranked(bySize, nil, s.work), by, s.best.height, s.work)})
		}
	}
}

// lanes returns the lanes that suit the model and can get going in the given steps.
func (s *solver) lanes(steps int64, seed uint64) (lanes []lane) {
	noise := func() *rand.Rand { return newNoise(seed + uint64(len(lanes))) }
	coarse, minimise := s.edges == nil && len(s.items)-s.pins > 16, s.capacity == 0
	if coarse {
		lanes = append(lanes, &coarseLane{model: s.model, noise: noise(), fraction: 1})
	}
	if s.edges != nil && s.pins == 0 {
		lanes = append(lanes, &risingLane{model: s.model, noise: noise()})
	}
	if s.searchable() {
		graph := sharedGraph(s.model, steps/8)
		lanes = append(lanes, &exactLane{model: s.model, graph: graph})
		if minimise {
			lanes = append(lanes, &exactLane{model: s.model, graph: graph, descend: true})
		}
	}
	if coarse && minimise && len(s.items) < huge {
		lanes = append(lanes, &coarseLane{model: s.model, noise: noise(), descend: true, fraction: 2})
	}
	lanes = append(lanes, &reorderLane{greedy: greedy{model: s.model}, noise: noise()})
	return slices.DeleteFunc(lanes, func(l lane) bool { return 4*l.setup() > steps })
}
