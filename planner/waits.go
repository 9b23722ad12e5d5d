package planner

import (
	"slices"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/planner/internal/layout"
	"github.com/wsplan/wsplan/planner/internal/liveness"
	"github.com/wsplan/wsplan/planner/internal/schedule"
	"github.com/wsplan/wsplan/planner/pack"
)

// settle adds to a launch order the waits that the pipeline's sync allows, and lays it out.
func (s *search) settle(order []int32) draft {
	sched := s.schedule(order)
	if s.hasReadyWaits() {
		sched = s.withReadyWaits(sched)
	}
	d := s.complete(sched)
	if s.outline.Sync == plan.SyncBudget && s.excess(d.sizes()) > 0 {
		return s.withBudgetWaits(d)
	}
	return d
}

// hasReadyWaits reports whether host waits for pinned workspace may be added.
func (s *search) hasReadyWaits() bool {
	return s.outline.Sync != plan.SyncMinimal && slices.ContainsFunc(s.models.Pinned.Roots, func(r liveness.Root) bool { return r.FromLaunch })
}

// readyWaits returns the host waits that let a stage reuse the pinned workspace
// of one that runs before it anyway.
func (s *search) readyWaits(base *schedule.Schedule) []schedule.Wait {
	owners := make([][]int32, s.lanes.Count) // positions of stages with pinned workspace
	for _, root := range s.models.Pinned.Roots {
		if root.FromLaunch {
			lane := s.lanes.Of[root.Users[0]]
			owners[lane] = append(owners[lane], base.Position[root.Users[0]])
		}
	}
	for _, positions := range owners {
		slices.Sort(positions)
	}
	var offered []schedule.Wait
	for _, position := range slices.Sorted(slices.Values(slices.Concat(owners...))) {
		stage := base.Order[position]
		for lane, positions := range owners {
			if done, _ := slices.BinarySearch(positions, base.AtStart(stage)[lane]+1); done > 0 {
				offered = append(offered, schedule.Wait{Stage: stage, For: base.Order[positions[done-1]], ByHost: true, Added: plan.SyncReady})
			}
		}
	}
	return slices.DeleteFunc(offered, base.Holds)
}

// withReadyWaits adds those of the ready waits that shrink the pinned arena.
func (s *search) withReadyWaits(base *schedule.Schedule) *schedule.Schedule {
	offered := s.readyWaits(base)
	if len(offered) == 0 {
		return base
	}
	size := func(waits []schedule.Wait, enough int64) int64 {
		return s.layOut(req.Pinned, s.schedule(base.Order, waits), layout.Options{Effort: pack.Quick, Enough: enough}).Arena.Size
	}
	least := size(offered, 0)
	if size(nil, least) <= least {
		return base
	}
	return s.schedule(base.Order, prune(offered, s.newTries(), func(waits []schedule.Wait) bool { return size(waits, least) <= least }))
}

// prune drops waits, in ever shorter runs, for as long as the rest suffice.
func prune(waits []schedule.Wait, t *tries, suffice func([]schedule.Wait) bool) []schedule.Wait {
	for run := (len(waits) + 1) / 2; run > 0; run = min(run-1, (run+1)/2) {
		for from := 0; from < len(waits); {
			if !t.take() {
				return waits
			}
			if rest := slices.Concat(waits[:from], waits[min(from+run, len(waits)):]); suffice(rest) {
				waits = rest
			} else {
				from += run
			}
		}
	}
	return waits
}

// added returns a schedule's waits that one policy added.
func added(sched *schedule.Schedule, by plan.Sync) []schedule.Wait {
	return slices.DeleteFunc(slices.Clone(sched.Waits), func(w schedule.Wait) bool { return w.Added != by })
}

// priceWaits records what each wait added for the budget saves.
func (s *search) priceWaits(p *plan.Plan, d draft) {
	forBudget := added(d.Schedule, plan.SyncBudget)
	if len(forBudget) == 0 {
		return
	}
	extra := slices.Concat(added(d.Schedule, plan.SyncReady), forBudget)
	with, t := s.sketch(d.Schedule).total(), s.triesFor(forBudget)
	nth := 0
	for i, w := range d.Waits {
		if nth++; i == 0 || d.Waits[i-1].Stage != w.Stage {
			nth = 0
		}
		if w.Added == plan.SyncBudget && t.take() {
			others := slices.DeleteFunc(slices.Clone(extra), func(other schedule.Wait) bool { return other == w })
			p.Stages[d.Position[w.Stage]].Waits[nth].Saves = max(s.sketch(s.schedule(d.Order, others)).total()-with, 0)
		}
	}
}
