package pack

import (
	"math"
	"math/rand/v2"
)

// A greedy is a model's one-pass placers.
type greedy struct {
	*model
	skyline *skyline
}

// bottomUp lays the items out by the skyline. Where that does not know enough
// to give the offsets, it gives the order for a first fit.
func (g *greedy) bottomUp(order []int32, work *meter) (layout, bool) {
	if g.edges != nil {
		return g.fit(order, lowestHole, work), true
	}
	if g.skyline == nil {
		g.skyline = newSkyline(g.model)
	}
	l, ok := g.skyline.place(order, work)
	if ok && g.pins > 0 {
		l = g.fit(ascending(len(order), func(i int32) int64 { return l.offsets[i] }), lowestHole, work)
	}
	return l, ok
}

// A reorderLane runs a greedy placer again and again, each time favouring what
// stuck out above the goal the time before. It scales to any model.
type reorderLane struct {
	greedy
	noise  *rand.Rand
	passes int
	weight []int64 // of each section
	order  []int32
}

func (l *reorderLane) advance(now standings, work *meter) (f finding) {
	for work.running() && now.best.height > now.goal {
		// A pass is of no use half done, so it borrows from later rounds.
		loan := int64(passSteps * len(l.pieces))
		work.left += loan
		var next layout
		if l.edges != nil || l.pins > 0 || l.windows {
			next = l.promote(now.goal, work)
		} else {
			next = l.reweigh(now.goal, work)
		}
		work.left -= loan
		work.spend(200 * len(l.items))
		if l.passes++; next.offsets != nil && next.height < now.best.height {
			f.layout, now.best = next, next
		}
	}
	return f
}

// promote runs a first fit, then moves the items that ended above the goal forward.
func (l *reorderLane) promote(goal int64, work *meter) layout {
	if l.passes%64 == 0 {
		l.order = l.ranked([...]ranking{bySize, byArea, byDuration}[l.passes/64%3], l.noise)
	}
	next := l.fit(l.order, lowestHole, work)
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
	const unit = 64
	if l.passes%48 == 0 {
		l.weight = make([]int64, len(l.load))
	}
	before := make([]int64, len(l.load)+1)
	for t, w := range l.weight {
		before[t+1] = before[t] + unit + w
	}
	byArea := l.passes/48%2 == 1
	next, ok := l.bottomUp(ascending(len(l.items), func(i int32) int64 {
		it := &l.items[i]
		score := float64(before[it.hi]-before[it.lo]) * float64(256+l.noise.IntN(80))
		if byArea {
			score *= float64(it.size)
		}
		return -int64(math.Float32bits(float32(score)))
	}), work)
	if !ok || next.height <= goal {
		return next
	}
	scale := (next.height-goal)/1024 + 1
	excess := paintMax(len(l.load), func(paint func(lo, hi int32, value int64)) {
		for i, it := range l.items {
			if top := next.offsets[i] + it.size; top > goal {
				paint(it.lo, it.hi, (top-goal)/scale)
			}
		}
	})
	total := int64(1)
	for _, e := range excess {
		total += e
	}
	for t, e := range excess {
		l.weight[t] += e * unit * int64(len(excess)) / (10 * total)
	}
	return next
}
