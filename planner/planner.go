// Package planner turns an operator graph into a plan: a launch order, waits,
// and an offset for every buffer. It needs no GPU. The same graph and options
// give the same plan on any machine, and every plan has passed package verify.
package planner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/graph"
	"github.com/wsplan/wsplan/planner/internal/layout"
	"github.com/wsplan/wsplan/planner/internal/liveness"
	"github.com/wsplan/wsplan/planner/internal/schedule"
	"github.com/wsplan/wsplan/planner/pack"
)

// Options steer planning. The zero value plans as the graph says, at normal effort.
type Options struct {
	Effort pack.Effort
	// Order, unless empty, overrides the graph's.
	Order plan.Order
	// NoReuse gives every buffer bytes of its own, under the same order and
	// waits, to corner a corruption. Such a plan is not held to the budget.
	NoReuse bool
	// Progress, if set, is told of each smaller arena found during a search.
	Progress func(m req.Memory, size, bound int64)
}

// Plan returns the smallest plan that it finds. If that is over budget, the
// error is a [*BudgetError]. If ctx ends during the search, Plan returns the
// best plan so far, which is as safe as any other.
func Plan(ctx context.Context, g *graph.Graph, o Options) (*plan.Plan, error) {
	p, _, err := Replan(ctx, g, nil, o)
	return p, err
}

// Replan is like [Plan], but keeps the order and offsets of an earlier plan where
// they are still valid, unless that breaks the budget or makes an arena more than
// 1% larger. Cost is how much larger each arena is than a fresh plan's.
// Nothing in previous is trusted, and it may be nil.
func Replan(ctx context.Context, g *graph.Graph, previous *plan.Plan, o Options) (_ *plan.Plan, cost req.PerMemory[int64], err error) {
	s, err := newSearch(ctx, g, o)
	if err != nil {
		return nil, cost, err
	}
	// The passes. For each order worth trying, choose does waits, then liveness, then offsets.
	fresh := s.choose(s.orders())
	chosen := fresh
	switch {
	case o.NoReuse:
		chosen = s.separate(fresh)
	case previous != nil && !previous.NoReuse:
		chosen = s.keep(previous, fresh)
		for _, m := range req.Memories() {
			*cost.At(m) = max(chosen.sizes()[m]-fresh.sizes()[m], 0)
		}
	}
	p, err := s.finish(chosen)
	if err != nil {
		return nil, cost, err
	}
	if !o.NoReuse {
		if err := checkBudget(g, p); err != nil {
			return nil, cost, err
		}
	}
	return p, cost, nil
}

// search holds what every pass works from. Stages have the graph's numbers.
type search struct {
	Options
	ctx     context.Context
	outline *plan.Plan
	lanes   schedule.Lanes
	models  req.PerMemory[liveness.Model]
	needs   []schedule.Wait // what the data and After ask for

	// orderBound is a device arena that no launch order goes below, if one is proved.
	orderBound *int64
	err        error // the first failure of the packer, which is a fault of ours
}

func newSearch(ctx context.Context, g *graph.Graph, o Options) (*search, error) {
	switch {
	case g == nil:
		return nil, errors.New("no graph to plan")
	case o.Order != "" && o.Order != plan.Listed && o.Order != plan.Auto:
		return nil, fmt.Errorf("unknown order %q; use listed or auto", o.Order)
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	if _, err := pack.ParseEffort(o.Effort.String()); err != nil {
		return nil, err
	}
	outline := g.Outline()
	outline.Order = cmp.Or(o.Order, outline.Order)
	s := &search{Options: o, ctx: ctx, outline: outline, lanes: schedule.LanesOf(outline), models: liveness.Models(outline)}
	for stage := range outline.Stages {
		for _, d := range g.Dependencies(stage) {
			s.needs = append(s.needs, schedule.Wait{Stage: int32(stage), For: int32(d.Stage), Back: int32(d.Back), ByHost: d.AtLaunch})
		}
	}
	return s, nil
}

// draft is a schedule with the layout of each memory.
type draft struct {
	*schedule.Schedule
	layouts [3]layout.Layout
}

// sizes is a number of bytes for each memory, in order of importance.
type sizes [3]int64

func (s sizes) total() int64 { return s[0] + s[1] + s[2] }

func (d draft) sizes() (s sizes) {
	for m, l := range d.layouts {
		s[m] = l.Arena.Size
	}
	return s
}

func (s *search) schedule(order []int32, added ...[]schedule.Wait) *schedule.Schedule {
	return schedule.New(s.lanes, s.outline.Frames, order, append([][]schedule.Wait{s.needs}, added...)...)
}

func (s *search) lives(m req.Memory, sched *schedule.Schedule) *liveness.Lives {
	return s.models.At(m).Lives(sched)
}

func (s *search) bounds(sched *schedule.Schedule) (bounds sizes) {
	for _, m := range req.Memories() {
		bounds[m] = s.lives(m, sched).Bound()
	}
	return bounds
}

func (s *search) layOut(m req.Memory, sched *schedule.Schedule, o layout.Options) layout.Layout {
	l, err := layout.Smallest(s.ctx, s.lives(m, sched), o)
	s.err = cmp.Or(s.err, err)
	return l
}

// complete lays out every memory with all the effort allowed.
func (s *search) complete(sched *schedule.Schedule) draft {
	d := draft{Schedule: sched}
	for _, m := range req.Memories() {
		o := layout.Options{Effort: s.Effort}
		if s.Progress != nil {
			o.Progress = func(size, bound int64) { s.Progress(m, size, bound) }
		}
		d.layouts[m] = s.layOut(m, sched, o)
	}
	return d
}

// sketch returns the sizes of quick layouts, for comparing schedules.
func (s *search) sketch(sched *schedule.Schedule) (quick sizes) {
	for _, m := range req.Memories() {
		quick[m] = s.layOut(m, sched, layout.Options{Effort: pack.Quick}).Arena.Size
	}
	return quick
}

func (s *search) separate(d draft) draft {
	for _, m := range req.Memories() {
		l := layout.Separate(s.lives(m, d.Schedule))
		l.Arena.LowerBound = d.layouts[m].Arena.LowerBound
		l.Arena.Optimal = l.Arena.Size == l.Arena.LowerBound
		d.layouts[m] = l
	}
	return d
}

// tries counts down how many more schedules a search may weigh. Work, not time,
// sets the count, so that it is the same on every machine.
type tries struct {
	ctx  context.Context
	left int
}

func (s *search) newTries() *tries {
	work := map[pack.Effort]int{pack.Quick: 1 << 21, pack.Normal: 1 << 24, pack.Thorough: 1 << 29}[s.Effort]
	frames := s.outline.Frames
	each := 512 + 4*frames*s.lanes.Count*len(s.outline.Stages) + 16*len(s.needs)
	for _, m := range req.Memories() {
		slots := frames * len(s.models.At(m).Roots)
		each += slots * (64 + min(slots, 1024))
	}
	return &tries{s.ctx, work / each}
}

// triesFor allows, however large the pipeline, for halving a list of waits down
// to a few, and for then trying each of those on its own.
func (s *search) triesFor(waits []schedule.Wait) *tries {
	const few = 16
	t := s.newTries()
	t.left = max(t.left, 4*bits.Len(uint(len(waits))), 2*min(len(waits), few))
	return t
}

func (t *tries) take() bool {
	t.left--
	return t.left >= 0 && t.ctx.Err() == nil
}
