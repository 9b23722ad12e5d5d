package planner

import (
	"math"
	"slices"
	"sort"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/planner/internal/schedule"
)

// squeeze looks for few waits that bring a schedule within the budget.
type squeeze struct {
	*search
	base  *schedule.Schedule
	ready []schedule.Wait
	// byStream and byHost hold the strongest waits there are: each stage's wait for
	// the latest launch of each lane. Any other wait is implied by one of them.
	byStream, byHost []schedule.Wait
}

func (s *search) newSqueeze(base *schedule.Schedule) *squeeze {
	q := &squeeze{search: s, base: base, ready: added(base, plan.SyncReady)}
	latest := make([]int32, s.lanes.Count)
	for position, stage := range base.Order {
		latest[s.lanes.Of[stage]] = base.Step(int32(position), 1)
	}
	// A waiter's later stages add nothing by waiting for the same step again.
	type offer struct{ waiter, step int32 }
	offered := map[offer]bool{}
	isNew := func(o offer) (fresh bool) {
		fresh, offered[o] = !offered[o], true
		return fresh
	}
	for position, stage := range base.Order {
		own := s.lanes.Of[stage]
		for lane := schedule.HostLane + 1; lane < len(latest); lane++ {
			w := q.waitFor(schedule.Wait{Stage: stage, Added: plan.SyncBudget}, latest[lane])
			if own != schedule.HostLane && !base.Holds(w) && isNew(offer{own, latest[lane]}) {
				q.byStream = append(q.byStream, w)
			}
			if w.ByHost = true; !base.Holds(w) && isNew(offer{schedule.HostLane, latest[lane]}) {
				q.byHost = append(q.byHost, w)
			}
		}
		latest[own] = int32(position)
	}
	return q
}

func (q *squeeze) waitFor(w schedule.Wait, step int32) schedule.Wait {
	stage, back := q.base.StageAt(step)
	w.For, w.Back = stage, int32(back)
	return w
}

func (q *squeeze) with(waits []schedule.Wait) *schedule.Schedule {
	return q.schedule(q.base.Order, q.ready, waits)
}

func (q *squeeze) fits(waits []schedule.Wait) bool {
	sched := q.with(waits)
	return q.excess(q.bounds(sched)) == 0 && q.excess(q.sketch(sched)) == 0
}

// withBudgetWaits returns a draft that fits with as few waits as it can find or,
// if none does, the smallest draft that waits reach.
func (s *search) withBudgetWaits(over draft) draft {
	q := s.newSqueeze(over.Schedule)
	// A stream's wait costs less overlap than the host's, which holds up every stream.
	serial := s.complete(q.with(q.byStream))
	if s.excess(serial.sizes()) > 0 {
		serial = s.complete(q.with(q.byHost))
	}
	if excess := s.excess(serial.sizes()); excess > 0 {
		if excess < s.excess(over.sizes()) {
			return serial
		}
		return over
	}
	fewest := added(serial.Schedule, plan.SyncBudget)
	// Pruning may run out of tries, so it goes on for as long as it halves the list.
	for before := math.MaxInt; len(fewest) > 1 && len(fewest) <= before/2; {
		before, fewest = len(fewest), prune(fewest, s.triesFor(fewest), q.fits)
	}
	if waits, found := q.greedily(len(fewest) - 1); found {
		fewest = waits
	}
	for count, t := 2, s.newTries(); count < len(fewest); count++ {
		if waits, found := q.exhaustively(nil, slices.Concat(q.byStream, q.byHost), count, t); found {
			fewest = waits
		}
	}
	if d := s.complete(q.with(q.weaken(fewest))); s.excess(d.sizes()) == 0 {
		return d
	}
	return serial
}

// greedily adds, up to most times, the wait that brings the bounds closest to the budget.
func (q *squeeze) greedily(most int) (waits []schedule.Wait, found bool) {
	t := q.newTries()
	for least := q.excess(q.bounds(q.base)); len(waits) < most; {
		var best []schedule.Wait
		for _, w := range slices.Concat(q.byStream, q.byHost) {
			if !t.take() {
				return nil, false
			}
			more := append(slices.Clone(waits), w)
			excess := q.excess(q.bounds(q.with(more)))
			if excess == 0 && q.fits(more) {
				return prune(more, q.newTries(), q.fits), true
			}
			if excess < least {
				best, least = more, excess
			}
		}
		if waits = best; best == nil {
			break
		}
	}
	return nil, false
}

// exhaustively tries chosen with every count more of the candidates.
func (q *squeeze) exhaustively(chosen, candidates []schedule.Wait, count int, t *tries) (waits []schedule.Wait, found bool) {
	if count == 0 {
		return chosen, t.take() && q.fits(chosen)
	}
	for i := 0; i+count <= len(candidates) && t.left > 0; i++ {
		if waits, found := q.exhaustively(append(slices.Clone(chosen), candidates[i]), candidates[i+1:], count-1, t); found {
			return waits, true
		}
	}
	return nil, false
}

// weaken moves each wait to the stream, and to the earliest stage, that still fits.
func (q *squeeze) weaken(waits []schedule.Wait) []schedule.Wait {
	t := q.newTries()
	for i := range waits {
		try := func(w schedule.Wait) bool {
			changed := slices.Clone(waits)
			if changed[i] = w; !t.take() || !q.fits(changed) {
				return false
			}
			waits = changed
			return true
		}
		if w := waits[i]; w.ByHost && q.lanes.Of[w.Stage] != schedule.HostLane {
			w.ByHost = false
			try(w)
		}
		w := waits[i]
		var weaker []schedule.Wait
		for step := q.base.AtLaunch(w.Stage)[q.lanes.Of[w.For]] + 1; step < q.base.Target(w) && t.left > 0; step++ {
			if earlier := q.waitFor(w, step); q.lanes.Of[earlier.For] == q.lanes.Of[w.For] {
				weaker = append(weaker, earlier)
			}
		}
		sort.Search(len(weaker), func(at int) bool { return try(weaker[at]) })
	}
	return waits
}
