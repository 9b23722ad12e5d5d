// Package pack gives buffers offsets in one arena, so that buffers in use
// together never overlap and the arena is as low as it can be.
//
// A problem is plain data: buffers with lifetimes, or with an explicit list of
// conflicts. [Solve] runs greedy placers, then an exact search that closes the
// gap to the lower bound or proves that it cannot be closed. Budgets count
// steps, not seconds, so the answer is the same on every machine.
package pack

import (
	"fmt"
	"strings"
)

// A Buffer is a run of bytes that needs an offset.
type Buffer struct {
	Lower, Upper int64 // live on [Lower, Upper)
	Size         int64 // a buffer of size 0 conflicts with nothing
	Align        int64 // the offset is a multiple of this; 0 means 1
	Pinned       bool  // the buffer must sit at Offset
	Offset       int64
	Gaps         []Gap // within the lifetime, and not overlapping each other
}

// A Gap says that during [Lower, Upper) only the bytes [From, To) of a buffer
// are live. With From == To none are.
type Gap struct{ Lower, Upper, From, To int64 }

// A Conflict says that the first SizeA bytes of buffer A and the first SizeB
// bytes of buffer B must not overlap. A size of 0 means the whole buffer.
type Conflict struct {
	A, B         int32
	SizeA, SizeB int64
}

// A Problem is a set of buffers to place.
type Problem struct {
	Buffers []Buffer

	// Explicit says that the conflicts are exactly Conflicts, each pair once.
	// Lifetimes are then only a hint for ranking, and there are no gaps.
	Explicit  bool
	Conflicts []Conflict

	// LowerBound is a bound that the caller has proved, or a height that is good
	// enough: the search stops on reaching it. Solve cannot tell which, so it
	// never counts toward [Solution.LowerBound] or [Solution.Optimal].
	LowerBound int64
}

// Effort says how many steps [Solve] may take.
type Effort int

// The efforts. Any of them stops as soon as the answer is proved.
const (
	Normal   Effort = iota // up to about two seconds
	Quick                  // the greedy placers and a short search
	Thorough               // up to about a minute
)

var effortNames = [...]string{Normal: "normal", Quick: "quick", Thorough: "thorough"}

func (e Effort) valid() bool { return e >= 0 && int(e) < len(effortNames) }

// String returns the name that [ParseEffort] reads.
func (e Effort) String() string {
	if !e.valid() {
		return fmt.Sprintf("Effort(%d)", int(e))
	}
	return effortNames[e]
}

// ParseEffort reads "quick", "normal" or "thorough", in any letter case.
func ParseEffort(name string) (Effort, error) {
	for e, known := range effortNames {
		if strings.EqualFold(name, known) {
			return Effort(e), nil
		}
	}
	return Normal, fmt.Errorf("unknown effort %q: use quick, normal or thorough", name)
}

// Options steer [Solve]. The zero value minimises at normal effort.
type Options struct {
	Effort Effort

	// Capacity, unless 0, asks for any layout at most this high, not the lowest.
	Capacity int64

	// Progress, if set, is called on Solve's own goroutine whenever the best
	// height or the proved bound improves.
	Progress func(height, bound int64)
}

// Fit says whether a problem fits [Options.Capacity].
type Fit int

// The answers to whether a problem fits.
const (
	Fits       Fit = iota // the layout is within the capacity, or none was given
	Impossible            // proved: no layout is
	Undecided             // the effort ran out, or the search was interrupted
)

// A Solution is the lowest layout found. It is complete and free of overlaps
// even when it does not fit the capacity.
type Solution struct {
	Offsets    []int64 // one for each buffer
	Height     int64   // the largest offset plus size
	LowerBound int64   // Solve proved that no layout is lower
	Optimal    bool    // Height == LowerBound

	Fit Fit
	// Culprits lists, when Fit is Impossible, the indexes of buffers that
	// cannot fit the capacity even with all the others gone.
	Culprits []int

	Interrupted bool // the context ended before the search did
}

// A BufferError says what is wrong with one buffer of a problem.
type BufferError struct {
	Index  int // in Problem.Buffers
	Other  int // the earlier buffer that it collides with, or -1
	Reason string
}

func (e *BufferError) Error() string {
	if e.Other >= 0 {
		return fmt.Sprintf("buffers %d and %d: %s", e.Other, e.Index, e.Reason)
	}
	return fmt.Sprintf("buffer %d: %s", e.Index, e.Reason)
}
