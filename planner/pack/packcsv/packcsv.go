// Package packcsv reads and writes packing problems in MiniMalloc's CSV format.
//
// A file has the columns id, lower, upper and size, and may have alignment,
// offset, gaps and hint. It may be gzipped, and may be as a spreadsheet saves
// it: with a byte-order mark, semicolons or tabs, title rows and empty rows.
package packcsv

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/wsplan/wsplan/planner/pack"
)

// A Table is a file that has been read.
type Table struct {
	Problem pack.Problem
	IDs     []string // one for each buffer

	// Ignored names the columns that do not bear on the problem, such as hint.
	// Write copies them.
	Ignored []string

	header       []string
	rows         [][]string
	offsetColumn int // or absent
}

// An Error is a fault in a file.
type Error struct {
	File    string
	Line    int // from 1; 0 if the fault is in no one line
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %s", e.File, e.Message)
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

// Write writes the table with the given offsets in its offset column, which is
// added if need be. The output is plain UTF-8 with commas, whatever the input was.
func (t *Table) Write(w io.Writer, offsets []int64) error {
	if len(offsets) != len(t.rows) {
		return fmt.Errorf("%d offsets for %d buffers", len(offsets), len(t.rows))
	}
	record, column := slices.Clone(t.header), t.offsetColumn
	if column == absent {
		record, column = append(record, "offset"), len(record)
	}
	out := csv.NewWriter(w)
	if err := out.Write(record); err != nil {
		return err
	}
	for i, row := range t.rows {
		clear(record)
		copy(record, row)
		record[column] = strconv.FormatInt(offsets[i], 10)
		if err := out.Write(record); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}
