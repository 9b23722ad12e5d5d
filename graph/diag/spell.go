package diag

import (
	"fmt"
	"iter"
	"strings"
)

// longest bounds the quadratic comparison of two names.
const longest = 200

// Nearest returns the known name closest to typed, if one is close enough to be
// what was meant. Ties go to the name that sorts first.
func Nearest(typed string, known iter.Seq[string]) (nearest string, ok bool) {
	want := []rune(strings.ToLower(typed))
	best := min(len(want)/3+1, len(want)-1, 3)
	for name := range known {
		if len(name) > longest || len(typed) > longest {
			continue
		}
		have := []rune(strings.ToLower(name))
		if max(len(have)-len(want), len(want)-len(have)) > best {
			continue
		}
		if d := distance(want, have); d < best || d == best && (!ok || name < nearest) {
			nearest, best, ok = name, d, true
		}
	}
	return nearest, ok
}

// Hint returns `; did you mean "x"?`, or nothing if no name is close.
func Hint(typed string, known iter.Seq[string]) string {
	if nearest, ok := Nearest(typed, known); ok {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}

// distance counts insertions, deletions, replacements and swaps of neighbours.
func distance(a, b []rune) int {
	var rows [3][longest + 1]int
	older, old, row := &rows[0], &rows[1], &rows[2]
	for j := range len(b) + 1 {
		old[j] = j
	}
	for i := range a {
		row[0] = i + 1
		for j := range b {
			cost := 1
			if a[i] == b[j] {
				cost = 0
			}
			row[j+1] = min(old[j+1]+1, row[j]+1, old[j]+cost)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
		older, old, row = old, row, older
	}
	return old[len(b)]
}
