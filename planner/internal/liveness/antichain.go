package liveness

import (
	"cmp"
	"math/bits"
	"slices"
)

// heaviestAntichain returns the heaviest layers, from any frames that are in
// flight together, of which none is certain to be through before another starts.
//
// Think of each layer as handing its bytes on to layers after it. By Dilworth's
// theorem, the bytes that even the largest such flow cannot hand on are the
// weight of the heaviest antichain, and the flow's minimum cut shows its members.
func (l *Lives) heaviestAntichain(layers []layer) (members []layer) {
	layers = slices.Clone(layers)
	slices.SortStableFunc(layers, func(a, b layer) int { return cmp.Compare(a.First, b.First) })
	f := newFlow(len(layers) * l.Schedule.Frames)
	for from := range f.size {
		a := &layers[from%len(layers)]
		f.spare[from], f.lacking[from] = a.bytes, a.bytes
		for to := from + 1; to < f.size; to++ {
			if l.Before(&a.Span, &layers[to%len(layers)].Span, to/len(layers)-from/len(layers)) {
				f.later[from].add(to)
			}
		}
	}
	f.handOnGreedily()
	for f.layOutLevels() {
		for giver := range f.size {
			for f.spare[giver] > 0 && f.level[giver] == 0 {
				f.spare[giver] -= f.push(giver, f.spare[giver])
			}
		}
	}
	for i := range f.size {
		if f.level[i] >= 0 && f.unreached.has(i) {
			members = append(members, layers[i%len(layers)])
		}
	}
	return members
}

// flow is Dinic's algorithm on a bipartite graph of givers and takers, whose
// edges are too dense for lists.
type flow struct {
	size           int
	later          []bitset // the takers that each giver may hand to
	spare, lacking []int64  // of each giver, and each taker
	gifts          [][]gift // to each taker

	level     []int    // of each giver in this phase, or -1
	takers    []bitset // those reached from each level, and not yet found to be dead ends
	unreached bitset
}

type gift struct {
	giver int
	bytes int64
}

func newFlow(size int) *flow {
	f := &flow{
		size: size, later: make([]bitset, size), spare: make([]int64, size), lacking: make([]int64, size),
		gifts: make([][]gift, size), level: make([]int, size),
	}
	words := (size + 63) / 64
	all := make(bitset, size*words)
	for i := range f.later {
		f.later[i] = all[i*words:][:words]
	}
	return f
}

func (f *flow) handOnGreedily() {
	hungry := fullBitset(f.size)
	for giver := f.size - 1; giver >= 0; giver-- {
		for taker := f.later[giver].nextIn(hungry, 0); taker >= 0 && f.spare[giver] > 0; taker = f.later[giver].nextIn(hungry, taker+1) {
			bytes := min(f.spare[giver], f.lacking[taker])
			f.give(giver, taker, bytes)
			f.spare[giver] -= bytes
			if f.lacking[taker] -= bytes; f.lacking[taker] == 0 {
				hungry.remove(taker)
			}
		}
	}
}

func (f *flow) give(giver, taker int, bytes int64) {
	if at := slices.IndexFunc(f.gifts[taker], func(g gift) bool { return g.giver == giver }); at >= 0 {
		f.gifts[taker][at].bytes += bytes
	} else {
		f.gifts[taker] = append(f.gifts[taker], gift{giver, bytes})
	}
}

// layOutLevels searches breadth first from the givers with bytes to spare, and
// reports whether it met a taker that lacks some.
func (f *flow) layOutLevels() (found bool) {
	var givers []int
	for giver := range f.size {
		if f.level[giver] = -1; f.spare[giver] > 0 {
			f.level[giver], givers = 0, append(givers, giver)
		}
	}
	f.unreached, f.takers = fullBitset(f.size), f.takers[:0]
	for len(givers) > 0 {
		reached := make(bitset, len(f.unreached))
		var next []int
		for _, giver := range givers {
			for taker := f.later[giver].nextIn(f.unreached, 0); taker >= 0; taker = f.later[giver].nextIn(f.unreached, taker+1) {
				f.unreached.remove(taker)
				reached.add(taker)
				found = found || f.lacking[taker] > 0
				for _, g := range f.gifts[taker] {
					if g.bytes > 0 && f.level[g.giver] < 0 {
						f.level[g.giver], next = len(f.takers)+1, append(next, g.giver)
					}
				}
			}
		}
		f.takers, givers = append(f.takers, reached), next
	}
	return found
}

// push hands on up to most of a giver's bytes, and returns how many. A giver
// that can hand on none leaves its level.
func (f *flow) push(giver int, most int64) int64 {
	level := f.level[giver]
	open := f.takers[level]
	for taker := f.later[giver].nextIn(open, 0); taker >= 0; taker = f.later[giver].nextIn(open, taker+1) {
		bytes := min(most, f.lacking[taker])
		f.lacking[taker] -= bytes
		for i := 0; bytes == 0 && i < len(f.gifts[taker]); i++ {
			if g := f.gifts[taker][i]; g.bytes > 0 && f.level[g.giver] == level+1 {
				bytes = f.push(g.giver, min(most, g.bytes))
				f.gifts[taker][i].bytes -= bytes
			}
		}
		if bytes > 0 {
			f.give(giver, taker, bytes)
			return bytes
		}
		open.remove(taker)
	}
	f.level[giver] = -1
	return 0
}

type bitset []uint64

// fullBitset may also hold some numbers past size.
func fullBitset(size int) bitset { return slices.Repeat(bitset{^uint64(0)}, (size+63)/64) }

func (b bitset) add(i int)      { b[i/64] |= 1 << (i % 64) }
func (b bitset) remove(i int)   { b[i/64] &^= 1 << (i % 64) }
func (b bitset) has(i int) bool { return b[i/64]>>(i%64)&1 == 1 }

// nextIn returns the first member of both sets that is at least from, or -1.
func (b bitset) nextIn(other bitset, from int) int {
	mask := ^uint64(0) << (from % 64)
	for word := from / 64; word < len(b); word++ {
		if both := b[word] & other[word] & mask; both != 0 {
			return word*64 + bits.TrailingZeros64(both)
		}
		mask = ^uint64(0)
	}
	return -1
}
