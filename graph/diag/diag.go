// Package diag holds messages about a pipeline as data: a place, a text and notes.
package diag

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Pos is a place in a file. The zero Pos is no place, as for a graph built in Go.
type Pos struct {
	File         string
	Line, Column int
	// Via is the innermost repetition or use that led here, if any.
	Via *Note
}

// String returns "file:line:column", or as much of it as is known.
func (p Pos) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Note is a text about a place.
type Note struct {
	Pos  Pos
	Text string
}

// String returns "file:line:column: text".
func (n Note) String() string {
	if place := n.Pos.String(); place != "" {
		return place + ": " + n.Text
	}
	return n.Text
}

// Message is one mistake or warning.
type Message struct {
	Pos   Pos
	Text  string
	Notes []Note
}

// String returns the message's line, then an indented line for each note and
// for each repetition or use that led to it.
func (m Message) String() string {
	lines := []string{Note{m.Pos, m.Text}.String()}
	for _, note := range m.Notes {
		lines = append(lines, note.String())
	}
	for via := m.Pos.Via; via != nil; via = via.Pos.Via {
		lines = append(lines, via.String())
	}
	return strings.Join(lines, "\n  ")
}

// List is a set of messages. As an error it is every mistake found in one pass.
type List []Message

const maxMessages = 1000

// Add appends a message. A list that is full drops it.
func (l *List) Add(pos Pos, text string, notes ...Note) {
	if len(*l) == maxMessages {
		pos, text, notes = Pos{}, fmt.Sprintf("stopped after %d messages", maxMessages), nil
	}
	if len(*l) <= maxMessages {
		*l = append(*l, Message{pos, text, notes})
	}
}

// Sorted returns the messages in order of place, those with no place last. Of
// the messages that repetitions give for one place, the first repetition's stay.
func (l List) Sorted() List {
	sorted := slices.Clone(l)
	slices.SortStableFunc(sorted, func(a, b Message) int { return comparePlaces(a.Pos, b.Pos) })
	var kept List
	first := 0
	for _, m := range sorted {
		if len(kept) == 0 || comparePlaces(kept[first].Pos, m.Pos) != 0 {
			first = len(kept)
		} else if last := kept[len(kept)-1]; last.Text == m.Text || m.Pos.Via != kept[first].Pos.Via {
			continue
		}
		kept = append(kept, m)
	}
	return kept
}

func comparePlaces(a, b Pos) int {
	return cmp.Or(cmp.Compare(min(b.Line, 1), min(a.Line, 1)), cmp.Compare(a.File, b.File),
		cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
}

func (l List) Error() string {
	lines := make([]string, len(l))
	for i, m := range l {
		lines[i] = m.String()
	}
	return strings.Join(lines, "\n")
}

// Source ties a declaration to its file. Graphs built in Go leave it zero.
type Source struct {
	Pos Pos
	// Find locates a key's value or, with an index of 0 or more, one item of it.
	Find func(key string, index int) (Pos, bool)
	// Faulty says that a mistake here has been reported, so that checks which
	// would only echo it are skipped.
	Faulty bool
}

// Item returns the place of one item of a key's value, or the nearest place known.
func (s Source) Item(key string, index int) Pos {
	if s.Find != nil {
		if pos, ok := s.Find(key, index); ok {
			return pos
		}
	}
	return s.Pos
}

// Key returns the place of a key's value, or of the declaration if it has none.
func (s Source) Key(key string) Pos { return s.Item(key, -1) }
