package layout

import (
	"slices"

	"github.com/wsplan/wsplan/planner/internal/liveness"
	"github.com/wsplan/wsplan/planner/pack"
)

// maxConflicts bounds the pairs of slots that are listed for the packer.
const maxConflicts = 2 << 20

// problem has a buffer for each slot of each chain.
type problem struct {
	pack.Problem
	first []int32 // chain i has the buffers [first[i], first[i+1])
}

func (p problem) byChain(offsets []int64) [][]int64 {
	slots := make([][]int64, len(p.first)-1)
	for i := range slots {
		slots[i] = slices.Clip(offsets[p.first[i]:p.first[i+1]])
	}
	return slots
}

func bufferOf(lives *liveness.Lives, chain liveness.Chain) pack.Buffer {
	b := pack.Buffer{Lower: int64(lives.Spans[chain[0]].First) + 1, Upper: int64(lives.Spans[chain[len(chain)-1]].Last) + 2}
	for _, root := range chain {
		b.Size, b.Align = max(b.Size, lives.Roots[root].Size), max(b.Align, lives.Roots[root].Align)
	}
	return b
}

// intervalProblem gives each chain one slot, on the timeline of [liveness.Lives.Intervals].
func intervalProblem(lives *liveness.Lives, chains []liveness.Chain, until []int32) problem {
	p := problem{pack.Problem{Buffers: make([]pack.Buffer, len(chains))}, make([]int32, len(chains)+1)}
	for i, chain := range chains {
		b := bufferOf(lives, chain)
		b.Upper = int64(until[chain[len(chain)-1]]) + 1
		if len(chain) > 1 {
			b.Gaps = narrows(lives, chain, until, b.Size)
		}
		p.Buffers[i], p.first[i+1] = b, int32(i+1)
	}
	return p
}

// narrows returns the times at which only smaller roots of a chain are live.
// Along a chain, roots both come and go in order.
func narrows(lives *liveness.Lives, chain liveness.Chain, until []int32, widest int64) (gaps []pack.Gap) {
	var live []int32 // each is larger than all that came after it
	for now := lives.Spans[chain[0]].First; len(chain)+len(live) > 0; {
		for ; len(chain) > 0 && lives.Spans[chain[0]].First <= now; chain = chain[1:] {
			for len(live) > 0 && lives.Roots[live[len(live)-1]].Size <= lives.Roots[chain[0]].Size {
				live = live[:len(live)-1]
			}
			live = append(live, chain[0])
		}
		size, next := lives.Roots[live[0]].Size, until[live[0]]
		if len(chain) > 0 {
			next = min(next, lives.Spans[chain[0]].First)
		}
		switch last := len(gaps) - 1; {
		case size == widest:
		case last >= 0 && gaps[last].To == size && gaps[last].Upper == int64(now)+1:
			gaps[last].Upper = int64(next) + 1
		default:
			gaps = append(gaps, pack.Gap{Lower: int64(now) + 1, Upper: int64(next) + 1, To: size})
		}
		for now = next; len(live) > 0 && until[live[0]] <= now; {
			live = live[1:]
		}
	}
	return gaps
}

// conflictProblem lists every pair of slots that may be in use together. It
// returns false if they are too many.
func conflictProblem(lives *liveness.Lives, chains []liveness.Chain) (problem, bool) {
	p := problem{pack.Problem{Explicit: true}, make([]int32, len(chains)+1)}
	chainOf := make([]int32, len(lives.Roots))
	var roots []int32
	for i, chain := range chains {
		b := bufferOf(lives, chain)
		for range lives.Slots(chain) {
			p.Buffers = append(p.Buffers, b)
		}
		p.first[i+1], roots = int32(len(p.Buffers)), append(roots, chain...)
		for _, root := range chain {
			chainOf[root] = int32(i)
		}
	}
	frames := int32(lives.Schedule.Frames)
	lists := make([][]pack.Conflict, len(p.Buffers))
	sparse := lives.Conflicts(roots, maxConflicts/int(frames), func(a, b int32, apart int) {
		firstA, firstB := p.first[chainOf[a]], p.first[chainOf[b]]
		slotsA, slotsB := p.first[chainOf[a]+1]-firstA, p.first[chainOf[b]+1]-firstB
		for frame := int32(0); frame == 0 || frame%slotsA != 0 || frame%slotsB != 0; frame++ {
			c := pack.Conflict{A: firstA + frame%slotsA, B: firstB + (frame+int32(apart))%slotsB, SizeA: lives.Roots[a].Size, SizeB: lives.Roots[b].Size}
			if c.A > c.B {
				c = pack.Conflict{A: c.B, B: c.A, SizeA: c.SizeB, SizeB: c.SizeA}
			}
			if c.A != c.B {
				lists[c.A] = append(lists[c.A], c)
			}
		}
	})
	if sparse {
		p.Conflicts = joinRepeats(lists)
	}
	return p, sparse
}

// joinRepeats makes one conflict of all those between two slots. Whichever slot
// lies below must clear the other with its largest root involved, so that loses nothing.
func joinRepeats(lists [][]pack.Conflict) (joined []pack.Conflict) {
	at := slices.Repeat([]int{-1}, len(lists))
	for _, list := range lists {
		from := len(joined)
		for _, c := range list {
			if at[c.B] < from {
				at[c.B], joined = len(joined), append(joined, c)
			}
			same := &joined[at[c.B]]
			same.SizeA, same.SizeB = max(same.SizeA, c.SizeA), max(same.SizeB, c.SizeB)
		}
	}
	return joined
}
