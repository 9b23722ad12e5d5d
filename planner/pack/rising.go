package pack

import (
	"math"
	"math/rand/v2"
	"slices"
)

// risingEpisode is how many passes a risingLane makes before it starts afresh.
const risingEpisode = 64

// A risingLane is the skyline for explicit conflicts and no pins. Each pass fills
// the arena from the bottom, preferring the items in the heaviest crowds. Those
// that stick out above the goal weigh more in the next.
type risingLane struct {
	*model
	noise  *rand.Rand
	passes int
	weight []float64
}

func (l *risingLane) setup() int64 { return 10 * l.edgeCount() }

func (l *risingLane) advance(now standings, work *meter) finding {
	for ; work.running() && !now.settled(); l.passes++ {
		if l.passes%risingEpisode == 0 {
			l.weight = slices.Repeat([]float64{1}, len(l.items))
		}
		next := l.rise(l.rank(work), work)
		if now = now.with(finding{layout: next}); next.offsets == nil {
			break
		}
		for i, it := range l.items {
			if excess := next.offsets[i] + it.size - now.goal; excess > 0 {
				l.weight[i] += float64(excess) / float64(next.height-now.goal) / 2
			}
		}
	}
	return finding{layout: now.best}
}

func (l *risingLane) rank(work *meter) []int32 {
	return ascending(len(l.items), func(i int32) int64 {
		var crowd float64
		for _, j := range l.edges.to[i] {
			crowd += float64(l.weight[j] * float64(l.items[j].size)) // converted, so that no processor fuses the two operations
		}
		work.spend(100 + 2*len(l.edges.to[i]))
		return -int64(math.Float32bits(float32(crowd * l.weight[i] * float64(1000+l.noise.Int64N(20)))))
	})
}

// rise always places the item that can lie lowest on its placed neighbours; among
// equals, the first in order. It returns no layout if it is interrupted.
func (l *risingLane) rise(order []int32, work *meter) layout {
	floor, placed := make([]int64, len(order)), make([]bool, len(order))
	queue := make(floorHeap, len(order))
	for rank := range queue {
		queue[rank].rank = int32(rank)
	}
	for ; len(queue) > 0; queue.sinkFirst() {
		if work.spend(60); !work.under(never) {
			return layout{height: never}
		}
		i := order[queue[0].rank]
		if queue[0].floor < floor[i] {
			queue[0].floor = floor[i]
			continue
		}
		queue[0] = queue[len(queue)-1]
		queue, placed[i] = queue[:len(queue)-1], true
		top, reach := floor[i]+l.items[i].size, l.edges.reach[i]
		for k, j := range l.edges.to[i] {
			if reach != nil {
				top = floor[i] + reach[k]
			}
			if !placed[j] && floor[j] < top {
				floor[j] = alignUp(top, l.items[j].align)
			}
		}
		work.spend(3 * len(l.edges.to[i]))
	}
	return l.layoutOf(floor)
}

// A floorHeap has the lowest floor first. Floors only rise, so an entry is
// brought up to date when it comes first.
type floorHeap []struct {
	floor int64
	rank  int32
}

func (h floorHeap) sinkFirst() {
	less := func(a, b int) bool {
		return h[a].floor < h[b].floor || h[a].floor == h[b].floor && h[a].rank < h[b].rank
	}
	for parent, child := 0, 1; child < len(h); parent, child = child, 2*child+1 {
		if child+1 < len(h) && less(child+1, child) {
			child++
		}
		if less(parent, child) {
			return
		}
		h[parent], h[child] = h[child], h[parent]
	}
}
