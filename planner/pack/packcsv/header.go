package packcsv

import (
	"bytes"
	"slices"
	"strings"
)

type column int

const (
	idColumn column = iota
	lowerColumn
	upperColumn
	sizeColumn
	alignmentColumn // the first that is optional
	offsetColumn
	gapsColumn
	columnCount
)

// spellings lists each column's names, the usual one first.
var spellings = [columnCount][]string{
	{"id", "buffer", "buffer_id"},
	{"lower", "start", "begin"},
	{"upper", "end"},
	{"size"},
	{"alignment", "align"},
	{"offset"},
	{"gaps"},
}

const absent = -1

// A header is the row that names the columns.
type header struct {
	line, bodyStart int
	separator       rune
	names, ignored  []string
	index           [columnCount]int // in names, or absent
	repeated        string           // a column that is there twice
	inclusive       bool             // lifetimes and gaps include their last moment
}

// findHeader takes the first line, under any separator, that names every
// required column. Failing that, it blames the line that came closest.
func findHeader(text []byte) (header, *Error) {
	closest := readHeader(nil)
	line, end, titles := 0, 0, 0
	for content := range bytes.Lines(text) {
		line, end = line+1, end+len(content)
		if len(bytes.Trim(content, ",;| \t\r\n")) == 0 {
			continue
		}
		for _, separator := range ",;\t|" {
			record, _ := newReader(content, separator).Read() // a title need not be valid CSV
			h := readHeader(tidy(record))
			h.line, h.bodyStart, h.separator = line, end, separator
			if len(h.missing()) == 0 {
				return h, h.fault()
			}
			if closest.line == 0 || len(h.missing()) < len(closest.missing()) {
				closest = h
			}
		}
		if titles++; titles > maxTitleRows {
			break
		}
	}
	if missing := closest.missing(); len(missing) < int(alignmentColumn) {
		return header{}, faultAt(closest.line, "missing column %s: the header needs id, lower, upper and size", strings.Join(missing, " and "))
	}
	return header{}, faultAt(closest.line, "no header: the file must start with a line such as id,lower,upper,size")
}

func readHeader(names []string) header {
	h := header{names: names}
	for c := range h.index {
		h.index[c] = absent
	}
	for k, name := range names {
		key := strings.ReplaceAll(strings.ToLower(name), " ", "_")
		c := slices.IndexFunc(spellings[:], func(known []string) bool { return slices.Contains(known, key) })
		switch {
		case c >= 0 && h.index[c] != absent:
			h.repeated = spellings[c][0]
		case c >= 0:
			h.index[c], h.inclusive = k, h.inclusive || key == "end"
		case name != "":
			h.ignored = append(h.ignored, name)
		}
	}
	return h
}

func (h header) missing() (names []string) {
	for c := range alignmentColumn {
		if h.index[c] == absent {
			names = append(names, `"`+spellings[c][0]+`"`)
		}
	}
	return names
}

func (h header) fault() *Error {
	width := len(h.names)
	if h.index[offsetColumn] != absent {
		width-- // so that what Write adds never passes the limit
	}
	switch {
	case width > maxColumns:
		return faultAt(h.line, "more than the limit of %d columns", maxColumns)
	case h.repeated != "":
		return faultAt(h.line, "two columns give %q", h.repeated)
	}
	return nil
}
