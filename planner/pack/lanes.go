package pack

import (
	"context"
	"math"
	"math/rand/v2"
	"sync"
)

// below returns a target the given fraction of the way from the best height
// down to the goal, and at least one granule down.
func (now standings) below(fraction, granule int64) int64 {
	target := now.best.height - max((now.best.height-now.goal)/fraction, 1)
	return max(target, now.goal) / granule * granule
}

// An exactLane searches the model itself, so its failures are proofs. It aims
// either at the goal or just under the best layout.
type exactLane struct {
	model   *model
	graph   func(*meter) *graph
	descend bool
	search  *search
	stride  int64 // how far to aim from the goal or the best layout; doubles while that works
}

// sharedGraph builds m's graph once. Each caller is charged for it, so that the
// count of steps does not depend on who came first.
func sharedGraph(m *model, steps int64) func(*meter) *graph {
	build := sync.OnceValues(func() (*graph, int64) {
		work := newMeter(context.Background(), steps)
		g := newGraph(m, work)
		return g, work.used
	})
	return func(work *meter) *graph {
		g, cost := build()
		work.used += cost
		return g
	}
}

func (l *exactLane) setup() int64 { return 5 * l.model.edgeCount() }

func (l *exactLane) advance(now standings, work *meter) (f finding) {
	if l.search == nil {
		l.search = newSearch(l.graph(work), allRules, nil, work)
	}
	granule := l.model.granule
	for now.best.height > now.goal {
		l.stride = min(l.stride, (now.best.height-now.goal)/2)
		target := (now.goal + l.stride) / granule * granule
		if l.descend {
			target = (now.best.height - 1 - l.stride) / granule * granule
		}
		verdict := l.search.run(target, math.MaxInt)
		switch {
		case verdict == unfinished:
			l.stride /= 2
			return f
		case verdict == fitted:
			f.layout = l.search.layout()
			now.best = f.layout
		case l.model.windows:
			f.retire = true
			return f
		default:
			f.bound, f.culprits = target+granule, l.search.culprits()
			if now = now.with(f); now.impossible() {
				return f
			}
		}
		if l.stride = 4*l.stride + granule; (verdict == fitted) != l.descend {
			l.stride = 0
		}
	}
	return f
}

// shortestTry is how many dead ends a coarsening is given at least.
const shortestTry = 300

// A coarseLane searches one coarsening after another, each for a short while.
// Some fit where the model itself is too hard; none of its failures is a proof.
type coarseLane struct {
	model   *model
	noise   *rand.Rand
	descend bool

	tries    int
	coarse   *coarsening
	search   *search
	target   int64
	deadEnds int     // at which to give up on this coarsening
	fraction int64   // see standings.below
	trouble  []int64 // for each item, how much of the recent failures it was in, out of 1024
}

func (l *coarseLane) setup() int64 { return 2000 * int64(len(l.model.items)) }

func (l *coarseLane) advance(now standings, work *meter) (f finding) {
	for work.running() && now.best.height > now.goal {
		if l.search == nil {
			if f.retire = !l.start(work); f.retire {
				break
			}
			l.target = never
		}
		if l.target >= now.best.height || l.target < now.goal/l.model.granule*l.model.granule {
			l.target = now.below(l.fraction, l.model.granule)
		}
		switch verdict := l.search.run(l.target, l.deadEnds); {
		case verdict == fitted:
			f.layout = l.coarse.expand(l.search.layout())
			now.best = f.layout
			l.fraction = max(l.fraction/2, 1)
			l.deadEnds = l.search.deadEnds + shortestTry*luby(l.tries)
		case verdict == refuted || l.search.deadEnds >= l.deadEnds:
			l.giveUp()
		}
	}
	return f
}

// start makes the next coarsening, and reports whether there is one worth searching.
func (l *coarseLane) start(work *meter) bool {
	none := func(int32) bool { return false }
	switch l.tries++; {
	case l.tries == 1:
		l.trouble = make([]int64, len(l.model.items))
		l.coarse = coarsen(l.model, nil, false, none, work)
	case l.tries%8 == 2 && !l.descend && l.model.hasPlainSeams():
		l.coarse = coarsen(l.model, l.noise, true, none, work)
	default:
		base := [...]int64{0, 16, 64, 200}[l.noise.IntN(4)]
		l.coarse = coarsen(l.model, l.noise, false, func(i int32) bool { return l.noise.Int64N(1024) < base+l.trouble[i]/4 }, work)
	}
	if !l.coarse.searchable() {
		return false
	}
	var noise *rand.Rand
	if l.tries > 1 || l.descend {
		noise = l.noise
	}
	l.search = newSearch(newGraph(l.coarse.model, work), allRules, noise, work)
	l.deadEnds = shortestTry * luby(l.tries)
	return true
}

func (l *coarseLane) giveUp() {
	hottest := int64(1)
	for _, heat := range l.search.itemHeat {
		hottest = max(hottest, heat)
	}
	for i, g := range l.coarse.group {
		l.trouble[i] = (3*l.trouble[i] + 1024*l.search.itemHeat[g]/hottest) / 4
	}
	if l.search = nil; l.descend {
		if l.fraction *= 2; l.fraction > 64 {
			l.fraction = 2
		}
	}
}
