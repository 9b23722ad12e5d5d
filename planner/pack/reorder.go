package pack

import (
	"math"
	"math/rand/v2"
	"slices"
)

// episode is how many passes a reorderLane makes before it starts afresh.
const episode = 32

// A reorderLane runs a greedy placer again and again, each time favouring what
// stuck out above the goal the time before. It scales to any model.
type reorderLane struct {
	greedy
	noise  *rand.Rand
	passes int

	order []int32 // for promote

	// For reweigh.
	weight []int64 // of each section
	boost  int64   // the weight to add after each pass
}

func (l *reorderLane) setup() int64 { return 100 * int64(len(l.items)) }

func (l *reorderLane) advance(now standings, work *meter) finding {
	for ; work.running() && !now.settled(); l.passes++ {
		// First fit sees what the skyline cannot: explicit conflicts, and room inside gaps.
		if l.edges != nil || len(l.pieces) > len(l.items) && l.passes/episode%2 == 1 {
			now = now.with(finding{layout: l.promote(now.goal, work)})
		} else {
			now = now.with(finding{layout: l.reweigh(now.goal, work)})
		}
		work.spend(100 * len(l.items))
	}
	return finding{layout: now.best}
}

// promote runs a first fit, then moves the items that ended highest forward.
func (l *reorderLane) promote(goal int64, work *meter) layout {
	if l.passes%episode == 0 {
		l.order = l.ranked([...]ranking{bySize, byArea, byDuration}[l.passes/episode%3], l.noise, work)
	}
	next := l.place(l.order, firstFit, never, work)
	if next.offsets == nil {
		return next
	}
	place := make([]int64, len(l.items))
	for k, i := range l.order {
		place[i] = int64(2 * k)
		if top := next.offsets[i] + l.items[i].size; top > goal+(next.height-goal)/2 {
			place[i] = l.noise.Int64N(place[i]+1) - 1
		}
	}
	sortStable(l.order, func(i int32) int64 { return place[i] })
	return next
}

// reweigh runs the skyline with the items that cover the most weight first,
// then adds weight to the sections that overflowed.
func (l *reorderLane) reweigh(goal int64, work *meter) layout {
	if l.passes%episode == 0 {
		if l.weight = l.pressure(); l.passes/episode%3 == 1 {
			l.weight = slices.Repeat([]int64{1 << 16}, len(l.load))
		}
		l.boost = sumsBefore(l.weight)[len(l.load)] / 6
	}
	before, timesSize := sumsBefore(l.weight), l.passes/episode%5 == 2
	jitter := [...]int64{64, 8, 16, 128}[l.passes%4] // in thousandths
	next := l.place(ascending(len(l.items), func(i int32) int64 {
		it := &l.items[i]
		score := float64(before[it.hi]-before[it.lo]) * float64(1000+l.noise.Int64N(jitter))
		if timesSize {
			score *= float64(it.size)
		}
		return -int64(math.Float32bits(float32(score)))
	}), bottomUp, never, work)
	if next.height <= goal {
		return next
	}
	scale := (next.height-goal)/1024 + 1
	excess := paintMax(len(l.load), func(paint func(lo, hi int32, value int64)) {
		for i, it := range l.items {
			if top := next.offsets[i] + it.size; top > goal {
				paint(it.lo, it.hi, 1+(top-goal)/scale)
			}
		}
	})
	total := sumsBefore(excess)[len(excess)]
	for t, e := range excess {
		l.weight[t] += e * l.boost / total
	}
	return next
}
