package pack

import (
	"math/rand/v2"
	"slices"
)

const (
	blockSize      = 128     // items that share a summary
	maxPeriod      = 1 << 15 // items
	shortestMargin = 4       // in sections
)

// A repairLane lowers a layout one peak at a time. It cuts out a period around
// the highest item, pins the items that cross its ends, and solves that as a
// model of its own. Its cost thus follows the peaks, not the whole model.
type repairLane struct {
	*model
	noise    *rand.Rand
	layout   layout  // its own copy
	crossing []int64 // the bytes that live on into each section from the one before, lifelong items aside
	highest  int32   // the item that sets its height
	blocks   []itemBlock
	margin   int32 // how many sections a period takes on each side of the highest item, at least
	sweeps   int   // how often the margin has grown to its limit in vain
}

// An itemBlock sums up items that start one after another.
type itemBlock struct {
	items   []int32
	lo, hi  int32 // the sections that they span
	highest int32
	top     int64
}

func newRepairLane(m *model) *repairLane {
	return &repairLane{model: m, noise: newNoise(4), layout: layout{height: never}, margin: shortestMargin}
}

func (l *repairLane) setup() int64 { return 0 }

func (l *repairLane) advance(now standings, work *meter) (f finding) {
	if now.best.height < l.layout.height {
		l.adopt(now.best, work)
	}
	for l.layout.height > now.goal && work.running() && !f.retire {
		peak := l.items[l.highest]
		lo, hi := l.quietest(peak.lo, -1), l.quietest(peak.hi, +1)
		part, items := l.cutOut(lo, hi, work)
		switch {
		case len(items) > min(len(l.items)/2, maxPeriod) || int(l.margin) > len(l.load):
			f.retire = l.margin == shortestMargin
			l.margin, l.sweeps = shortestMargin, l.sweeps+1
		case l.repair(part, items, now.goal, work):
			l.margin = max(l.margin-l.margin/8, shortestMargin)
		default:
			l.margin *= 2
		}
		l.sumUp(lo, hi)
	}
	if l.layout.height < now.best.height {
		f.layout = layout{slices.Clone(l.layout.offsets), l.layout.height}
	}
	return f
}

func (l *repairLane) adopt(from layout, work *meter) {
	if l.blocks == nil {
		l.index()
	}
	l.layout.offsets = slices.Clone(from.offsets)
	l.sumUp(0, int32(len(l.load)))
	work.spend(20 * len(l.items))
}

// index sets the fields that do not depend on the layout.
func (l *repairLane) index() {
	change := make([]int64, len(l.load))
	for _, it := range l.items {
		if int(it.hi-it.lo) < len(l.load) {
			change[it.lo] += it.size
			change[it.hi-1] -= it.size
		}
	}
	l.crossing = sumsBefore(change)
	for items := range slices.Chunk(ascending(len(l.items), func(i int32) int64 { return int64(l.items[i].lo) }), blockSize) {
		b := itemBlock{items: items, lo: l.items[items[0]].lo}
		for _, i := range items {
			b.hi = max(b.hi, l.items[i].hi)
		}
		l.blocks = append(l.blocks, b)
	}
}

// sumUp brings the height up to date after a change in the sections [lo, hi).
func (l *repairLane) sumUp(lo, hi int32) {
	l.layout.height = 0
	for k := range l.blocks {
		b := &l.blocks[k]
		if b.lo < hi && lo < b.hi {
			b.top = 0
			for _, i := range b.items {
				if top := l.layout.offsets[i] + l.items[i].size; top > b.top {
					b.highest, b.top = i, top
				}
			}
		}
		if b.top > l.layout.height {
			l.highest, l.layout.height = b.highest, b.top
		}
	}
}

// repair reports whether it brought the highest item's period a good way down.
func (l *repairLane) repair(part *model, items []int32, goal int64, work *meter) bool {
	sub := newSolver(part, goal, work)
	if sub.goal >= l.layout.height {
		return false
	}
	gap := l.layout.height - sub.goal
	current := make([]int64, len(items))
	for k, i := range items {
		current[k] = l.layout.offsets[i]
	}
	sub.best = part.layoutOf(current)
	steps := int64(len(items)-part.pins) * 10000 << min(l.sweeps, 8)
	sub.race(sub.lanes(steps, l.noise.Uint64()), budget{4 * steps, steps})
	if sub.best.height == l.layout.height {
		return false
	}
	for k, i := range items {
		l.layout.offsets[i] = sub.best.offsets[k]
	}
	return sub.best.height-sub.goal <= gap/2
}

// quietest returns a place to end a period, going from t in the given direction:
// the first that nothing crosses, or the least crossed of those one to three margins away.
func (l *repairLane) quietest(t, direction int32) int32 {
	best := t
	for k := -l.margin - l.noise.Int32N(l.margin); k < l.margin && l.crossing[t] > 0; k++ {
		if t += direction; k < 0 || l.crossing[t] < l.crossing[best] {
			best = t
		}
	}
	return best
}

// cutOut returns the model of the sections [lo, hi), and the items that it has.
func (l *repairLane) cutOut(lo, hi int32, work *meter) (*model, []int32) {
	var (
		b      builder
		items  []int32
		pieces []piece
	)
	for _, block := range l.blocks {
		if block.hi <= lo || block.lo >= hi {
			continue
		}
		work.spend(4 * blockSize)
		for _, i := range block.items {
			it := l.items[i]
			pieces = pieces[:0]
			for _, p := range l.piecesOf(i) {
				if p.lo, p.hi = max(p.lo, lo), min(p.hi, hi); p.lo < p.hi {
					pieces = append(pieces, p)
				}
			}
			if it.lo < lo || it.hi > hi {
				it.pin = l.layout.offsets[i]
			}
			if len(pieces) > 0 {
				b.add(it, pieces...)
				items = append(items, i)
			}
		}
	}
	work.spend(2000 + 8*len(l.blocks) + 150*len(items))
	return b.build(nil), items
}
