package exercise

import (
	"iter"
	"slices"
	"sort"
)

// contents is what a root should hold: the ranges that have been written, in order.
type contents []stroke

// A stroke is the bytes [from, to) of a root, filled with word.
type stroke struct {
	from, to int64
	word     uint64
}

// overlapping returns the index range of the strokes that touch [from, to).
func (c contents) overlapping(from, to int64) (i, j int) {
	i = sort.Search(len(c), func(i int) bool { return c[i].to > from })
	j = sort.Search(len(c), func(j int) bool { return c[j].from >= to })
	return i, j
}

func (c *contents) paint(s stroke) {
	i, j := c.overlapping(s.from, s.to)
	pieces := make([]stroke, 0, 3)
	if i < j && (*c)[i].from < s.from {
		pieces = append(pieces, stroke{(*c)[i].from, s.from, (*c)[i].word})
	}
	pieces = append(pieces, s)
	if i < j && (*c)[j-1].to > s.to {
		pieces = append(pieces, stroke{s.to, (*c)[j-1].to, (*c)[j-1].word})
	}
	*c = slices.Replace(*c, i, j, pieces...)
}

// within yields the written parts of [from, to).
func (c contents) within(from, to int64) iter.Seq[stroke] {
	return func(yield func(stroke) bool) {
		i, j := c.overlapping(from, to)
		for _, s := range c[i:j] {
			if !yield(stroke{max(s.from, from), min(s.to, to), s.word}) {
				return
			}
		}
	}
}

// gaps returns the parts of [0, size) that have not been written.
func (c contents) gaps(size int64) (gaps []stroke) {
	var from int64
	for s := range c.within(0, size) {
		if from < s.from {
			gaps = append(gaps, stroke{from: from, to: s.from})
		}
		from = s.to
	}
	if from < size {
		gaps = append(gaps, stroke{from: from, to: size})
	}
	return gaps
}
