package order

import (
	"math"
	"slices"
)

// leastDuring returns a lower bound on a rank's use while stage v runs, in
// any order: v's own blocks, and the cheapest way to split the other stages
// into those before v and those after it, which is a minimum cut. It also
// returns the stages before that cut, or nil if the budget ends first. Every
// flow is at most the cut, so the bound holds even then.
func (g *graph) leastDuring(v int32, rank int, work *budget) (bound int64, earlier set) {
	n := int32(g.len())
	before, after := n, n+1
	net := network{head: make([]int32, n+2), arcs: make([]arc, 2)}
	for w, preds := range g.preds {
		for _, p := range preds {
			switch {
			case int32(w) == v:
				net.connect(before, p, math.MaxInt64)
			case p == v:
				net.connect(int32(w), after, math.MaxInt64)
			default:
				net.connect(int32(w), p, math.MaxInt64)
			}
		}
	}

	bound = g.start[rank]
	own := make([]bool, len(g.blocks))
	for _, b := range g.uses[v] {
		own[b] = true
	}
	for i, b := range g.blocks {
		if b.Rank != rank {
			continue
		}
		if b.FromStart {
			bound -= b.Size
		}
		switch {
		case own[i] || b.FromStart && b.ToEnd:
			bound += b.Size
		case len(b.Users) > 0:
			// The arc from in to out is cut when the block has a user on each side.
			in, out := net.addNode(), net.addNode()
			net.connect(in, out, b.Size)
			for _, w := range b.Users {
				net.connect(w, in, math.MaxInt64)
				net.connect(out, w, math.MaxInt64)
			}
			if b.FromStart {
				net.connect(before, in, math.MaxInt64)
			}
			if b.ToEnd {
				net.connect(out, after, math.MaxInt64)
			}
		}
	}
	later := g.descendants(v)
	for _, o := range g.offers[v] {
		if in := g.blocks[o.in]; in.Rank == rank && !in.ToEnd && !slices.ContainsFunc(in.Users, later.has) {
			bound -= o.saves
		}
	}
	flow, via := net.maxFlow(before, after, work)
	if via != nil {
		earlier = newSet(g.len())
		for w := range n {
			if via[w] != 0 {
				earlier.add(w)
			}
		}
	}
	return bound + flow, earlier
}

func (g *graph) descendants(v int32) set {
	later := newSet(g.len())
	for w := v; int(w) < g.len(); w++ {
		if w == v || later.has(w) {
			for _, next := range g.succs[w] {
				later.add(next)
			}
		}
	}
	return later
}

// A network holds arcs in pairs: arc i^1 is the reverse of arc i. Arc 0 ends a list.
type network struct {
	head []int32
	arcs []arc
}

type arc struct {
	to, next int32
	room     int64
}

func (n *network) addNode() int32 {
	n.head = append(n.head, 0)
	return int32(len(n.head) - 1)
}

func (n *network) connect(from, to int32, room int64) {
	i := int32(len(n.arcs))
	n.arcs = append(n.arcs, arc{to, n.head[from], room}, arc{from, n.head[to], 0})
	n.head[from], n.head[to] = i, i+1
}

// maxFlow augments along shortest paths until none is left or the budget ends.
// In the first case, via is not 0 for the nodes that the source still reaches.
func (n *network) maxFlow(source, sink int32, work *budget) (flow int64, via []int32) {
	via = make([]int32, len(n.head))
	var queue []int32
	for !work.spent() {
		work.spend(1 + len(n.arcs)/4)
		clear(via)
		queue = append(queue[:0], source)
		for i := 0; i < len(queue) && via[sink] == 0; i++ {
			for a := n.head[queue[i]]; a != 0; a = n.arcs[a].next {
				if to := n.arcs[a].to; n.arcs[a].room > 0 && via[to] == 0 && to != source {
					via[to] = a
					queue = append(queue, to)
				}
			}
		}
		if via[sink] == 0 {
			return flow, via
		}
		room := int64(math.MaxInt64)
		for at := sink; at != source; at = n.arcs[via[at]^1].to {
			room = min(room, n.arcs[via[at]].room)
		}
		for at := sink; at != source; at = n.arcs[via[at]^1].to {
			n.arcs[via[at]].room -= room
			n.arcs[via[at]^1].room += room
		}
		flow += room
	}
	return flow, nil
}
