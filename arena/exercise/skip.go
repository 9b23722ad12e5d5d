package exercise

import (
	"iter"
	"slices"
	"sort"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
)

// Between two neighbouring offsets at which a buffer starts or ends, every byte belongs to the same
// buffers. So the middle of a long stretch can show nothing that its ends do not, and is skipped.
const (
	longStretch = 64 << 20
	stretchEnd  = 1 << 20
)

// skipped is the offsets [from, to) of one arena that nothing touches, in order.
type skipped []struct{ from, to int64 }

func findSkipped(p *plan.Plan, m req.Memory) (s skipped) {
	var edges []int64
	for _, member := range p.Members() {
		for _, b := range member.Buffers {
			for _, offset := range b.Offsets {
				if b.Memory == m {
					edges = append(edges, offset, offset+b.Size)
				}
			}
		}
	}
	slices.Sort(edges)
	for i := 1; i < len(edges); i++ {
		if edges[i]-edges[i-1] > longStretch {
			s = append(s, struct{ from, to int64 }{edges[i-1] + stretchEnd, edges[i] - stretchEnd})
		}
	}
	return s
}

// around yields the parts of a stroke that are not skipped, for a root at the offset base.
func (s skipped) around(whole stroke, base int64) iter.Seq[stroke] {
	return func(yield func(stroke) bool) {
		rest := whole
		for _, skip := range s[sort.Search(len(s), func(i int) bool { return s[i].to-base > whole.from }):] {
			if skip.from-base >= rest.to {
				break
			}
			if rest.from < skip.from-base && !yield(stroke{rest.from, skip.from - base, rest.word}) {
				return
			}
			rest.from = skip.to - base
		}
		if rest.from < rest.to {
			yield(rest)
		}
	}
}
