package pack

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// Solve gives every buffer of p an offset. It returns the lowest layout that it
// finds or, given a capacity, the first that fits. If ctx ends first, it returns
// the best so far with Interrupted set and no error. Otherwise the result depends
// on p and o alone. Every layout is checked against p before it is returned.
func Solve(ctx context.Context, p Problem, o Options) (Solution, error) {
	return solveWith(ctx, p, o, allRules)
}

func solveWith(ctx context.Context, p Problem, o Options, r rules) (Solution, error) {
	if !o.Effort.valid() {
		return Solution{}, fmt.Errorf("unknown effort %d", int(o.Effort))
	}
	if o.Capacity < 0 {
		return Solution{}, fmt.Errorf("capacity %d is negative", o.Capacity)
	}
	if err := p.Check(); err != nil {
		return Solution{}, err
	}
	s := newSolver(ctx, p, o)
	if len(s.items) > 0 {
		s.placeGreedily()
		s.race(s.lanes(r))
	}
	solution := s.solution(p)
	if err := p.validate(solution.Offsets, solution.Height); err != nil {
		return Solution{}, fmt.Errorf("internal error: %w", err)
	}
	return solution, nil
}

// A solver is one call of Solve.
type solver struct {
	*model
	standings
	ctx      context.Context
	options  Options
	buffers  []int32 // the buffer of each item
	idleTop  int64   // the height of the buffers that are never live
	culprits []int   // buffers that need the bound
}

func newSolver(ctx context.Context, p Problem, o Options) *solver {
	s := &solver{ctx: ctx, options: o}
	s.model, s.buffers = newModel(p)
	s.goal, s.exact = max(o.Capacity, p.LowerBound), o.Capacity > 0
	bound, culprits := s.loadBound()
	s.accept(finding{bound: bound, culprits: culprits})
	for i := range p.Buffers {
		b := &p.Buffers[i]
		if top := b.restingOffset() + b.Size; top > s.bound {
			s.idleTop, s.bound, s.goal, s.culprits = top, top, max(s.goal, top), []int{i}
		}
	}
	return s
}

// restingOffset is where b goes if it is never live.
func (b *Buffer) restingOffset() int64 {
	if b.Pinned {
		return b.Offset
	}
	return 0
}

// accept takes what is new in a finding.
func (s *solver) accept(f finding) {
	lower := f.layout.offsets != nil && (s.best.offsets == nil || f.layout.height < s.best.height)
	if lower {
		s.best = f.layout
	}
	tighter := f.bound > s.bound
	if tighter {
		s.bound, s.goal, s.culprits = f.bound, max(s.goal, f.bound), make([]int, len(f.culprits))
		for k, i := range f.culprits {
			s.culprits[k] = int(s.buffers[i])
		}
	}
	if (lower || tighter) && s.best.offsets != nil && s.options.Progress != nil {
		s.options.Progress(max(s.best.height, s.idleTop), s.bound)
	}
}

func (s *solver) impossible() bool { return s.exact && s.bound > s.options.Capacity }

// settled reports whether the question asked has its answer.
func (s *solver) settled() bool { return s.best.height <= s.goal || s.impossible() }

func (s *solver) solution(p Problem) Solution {
	out := Solution{
		Offsets: make([]int64, len(p.Buffers)), Height: max(s.best.height, s.idleTop), LowerBound: s.bound,
		Interrupted: !s.settled() && s.ctx.Err() != nil,
	}
	for i := range p.Buffers {
		out.Offsets[i] = p.Buffers[i].restingOffset()
	}
	for i, at := range s.best.offsets {
		out.Offsets[s.buffers[i]] = at
	}
	out.Optimal = out.Height == out.LowerBound
	if s.impossible() {
		out.Fit, out.Culprits = Impossible, s.culprits
	} else if s.exact && out.Height > s.options.Capacity {
		out.Fit = Undecided
	}
	return out
}

// passSteps is what a first fit may spend on each piece, on average.
const passSteps = 20_000

// placeGreedily tries the one-pass placers until one settles the question.
func (s *solver) placeGreedily() {
	g := greedy{model: s.model}
	work := newMeter(s.ctx, 0)
	fit := func(r ranking, rule fitRule) bool {
		work.left, work.nextCheck = 1e9+passSteps*int64(len(s.pieces)), never
		s.accept(finding{layout: s.fit(s.ranked(r, nil), rule, work)})
		return s.settled() || s.ctx.Err() != nil
	}
	bottomUp := func(r ranking) bool {
		work.left, work.nextCheck = 1e9+passSteps*int64(len(s.pieces)), never
		l, ok := g.bottomUp(s.ranked(r, nil), work)
		if !ok && s.best.offsets == nil {
			return fit(bySize, lowestHole) // interrupted, it only stacks
		}
		s.accept(finding{layout: l})
		return s.settled() || s.ctx.Err() != nil
	}
	if s.pins > 0 && fit(bySize, lowestHole) {
		return
	}
	if s.aligned && bottomUp(byAlign) {
		return
	}
	if slices.ContainsFunc([]ranking{byArea, byStart, byDuration, byFullest, byEnd}, bottomUp) {
		return
	}
	_ = s.pins == 0 && fit(bySize, lowestHole) || fit(bySize, smallestHole)
}

// budget returns how many steps the lanes may take together. It grows with the
// number of free items, so that a small problem that resists proof ends soon.
func (s *solver) budget() int64 {
	free := min(int64(len(s.items)-s.pins), 1000)
	switch s.options.Effort {
	case Quick:
		return 1e6
	case Normal:
		return min(4e6+2000*free*free*free, 15e8)
	default:
		return min(4e8+80_000*free*free*free, 6e10)
	}
}

func (s *solver) lanes(r rules) (lanes []lane) {
	if s.settled() {
		return nil
	}
	quick := s.options.Effort == Quick
	if quick && len(s.items) > 500 {
		return nil
	}
	coarse := s.edges == nil && len(s.items) > 16
	if coarse {
		lanes = append(lanes, &coarseLane{model: s.model, noise: newNoise(1), fraction: 1})
	}
	if s.searchable() {
		graph := sharedGraph(s.model)
		lanes = append(lanes, &exactLane{model: s.model, graph: graph, rules: r})
		if !s.exact {
			lanes = append(lanes, &exactLane{model: s.model, graph: graph, rules: r, descend: true})
		}
	}
	if coarse && !s.exact {
		lanes = append(lanes, &coarseLane{model: s.model, noise: newNoise(2), descend: true, fraction: 2})
	}
	lanes = append(lanes, &reorderLane{greedy: greedy{model: s.model}, noise: newNoise(3)})
	return lanes
}

// The lanes run in rounds, which start short and grow. Only the longer ones are
// worth goroutines.
const (
	firstRound    = 1 << 17
	parallelRound = 1 << 21
	longestRound  = 1 << 25
)

// A runner is a lane with its share of the steps.
type runner struct {
	lane     lane
	work     *meter
	needless atomic.Bool
	found    finding
}

// race runs the lanes until the question is settled or the budget is spent.
// All lanes of a round start from the same standings and are heard in order, up
// to the first that settles it, so the number of cores changes only the time.
func (s *solver) race(lanes []lane) {
	runners := make([]*runner, len(lanes))
	for k, l := range lanes {
		runners[k] = &runner{lane: l, work: newMeter(s.ctx, 0)}
		runners[k].work.needless = &runners[k].needless
	}
	left := s.budget()
	for share := int64(firstRound); left > 0 && len(runners) > 0 && s.ctx.Err() == nil; share = min(share+share/2, longestRound) {
		s.round(runners, share)
		for _, r := range runners {
			if s.accept(r.found); s.settled() {
				return
			}
		}
		left -= share * int64(len(runners))
		runners = slices.DeleteFunc(runners, func(r *runner) bool { return r.found.retire })
	}
}

func (s *solver) round(runners []*runner, share int64) {
	var next atomic.Int32
	serve := func() {
		for k := int(next.Add(1)) - 1; k < len(runners); k = int(next.Add(1)) - 1 {
			r := runners[k]
			r.found, r.work.left, r.work.nextCheck = finding{}, r.work.left+share, never
			if !r.work.running() {
				continue
			}
			r.found = r.lane.advance(s.standings, r.work)
			if l := r.found.layout; l.offsets != nil && l.height <= max(s.goal, r.found.bound) || r.found.bound >= s.best.height {
				for _, later := range runners[k+1:] {
					later.needless.Store(true)
				}
			}
		}
	}
	var helpers sync.WaitGroup
	if share >= parallelRound {
		for range min(runtime.GOMAXPROCS(0), len(runners)) - 1 {
			helpers.Go(serve)
		}
	}
	serve()
	helpers.Wait()
}
