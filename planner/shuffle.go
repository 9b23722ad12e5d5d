package planner

import (
	"slices"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/planner/internal/schedule"
)

// shuffler improves a launch order where streams or frames overlap. The peak is
// then no sum over finished stages, so it weighs whole orders by their bounds.
type shuffler struct {
	*search
	before [][]int32
	order  []int32 // the best so far
	least  sizes
}

func (s *search) newShuffler(before [][]int32) *shuffler { return &shuffler{search: s, before: before} }

func (h *shuffler) best(starts [][]int32) []int32 {
	for _, start := range starts {
		h.weigh(start)
	}
	for t := h.newTries(); h.moveOneStage(t); {
	}
	stages := len(h.before)
	count := 0
	if most := h.newTries().left; stages <= 64 && h.eachOrder(nil, 0, func([]int32) bool { count++; return count <= most }) {
		// Waits for a budget would take an arena below the bounds seen here.
		if h.eachOrder(nil, 0, func(order []int32) bool { h.weigh(order); return h.ctx.Err() == nil }) && h.outline.Sync != plan.SyncBudget {
			h.orderBound = new(h.least[req.Device])
		}
	}
	return h.order
}

// weigh keeps an order if it is the best so far.
func (h *shuffler) weigh(order []int32) bool {
	sched := h.schedule(order)
	if h.hasReadyWaits() {
		sched = h.schedule(order, h.readyWaits(sched))
	}
	bounds := h.bounds(sched)
	if h.order != nil && slices.Compare(bounds[:], h.least[:]) >= 0 {
		return false
	}
	h.order, h.least = slices.Clone(order), bounds
	return true
}

// moveOneStage tries each stage at each other place that its dependencies allow,
// nearest first, and reports whether any move gained.
func (h *shuffler) moveOneStage(t *tries) (gained bool) {
	for _, stage := range schedule.Listed(len(h.before)) {
		for _, direction := range []int{-1, 1} {
			order := slices.Clone(h.order)
			for at := slices.Index(order, stage); at+direction >= 0 && at+direction < len(order); at += direction {
				other := order[at+direction]
				if slices.Contains(h.before[stage], other) || slices.Contains(h.before[other], stage) {
					break
				}
				if !t.take() {
					return false
				}
				order[at], order[at+direction] = other, stage
				gained = h.weigh(order) || gained
			}
		}
		if t.left <= 0 {
			return false
		}
	}
	return gained
}

// eachOrder visits every order that starts with the launched stages, until visit returns false.
func (h *shuffler) eachOrder(launched []int32, set uint64, visit func([]int32) bool) bool {
	if len(launched) == len(h.before) {
		return visit(launched)
	}
	for stage, before := range h.before {
		ready := set>>stage&1 == 0 && !slices.ContainsFunc(before, func(other int32) bool { return set>>other&1 == 0 })
		if ready && !h.eachOrder(append(launched, int32(stage)), set|1<<stage, visit) {
			return false
		}
	}
	return true
}
