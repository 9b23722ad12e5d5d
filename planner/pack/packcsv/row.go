package packcsv

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/wsplan/wsplan/planner/pack"
)

func (h *header) cell(record []string, c column) string {
	if k := h.index[c]; k != absent && k < len(record) {
		return record[k]
	}
	return ""
}

func (h *header) parseRow(record []string) (id string, b pack.Buffer, err error) {
	if len(record) > len(h.names) {
		return "", b, fmt.Errorf("%d cells, but the header has %d columns", len(record), len(h.names))
	}
	for c := range alignmentColumn {
		if h.cell(record, c) == "" {
			return "", b, fmt.Errorf("%s is empty", h.names[h.index[c]])
		}
	}
	for c, value := range [...]*int64{lowerColumn: &b.Lower, upperColumn: &b.Upper, sizeColumn: &b.Size, alignmentColumn: &b.Align, offsetColumn: &b.Offset} {
		text := h.cell(record, column(c))
		if value == nil || text == "" {
			continue
		}
		if *value, err = parseWhole(text); err != nil {
			return "", b, fmt.Errorf("%s %w", h.names[h.index[c]], err)
		}
	}
	b.Pinned = h.cell(record, offsetColumn) != ""
	if h.inclusive && b.Upper < b.Lower {
		return "", b, fmt.Errorf("end %d is before the start, %d", b.Upper, b.Lower)
	}
	if b.Upper, err = h.exclusive(b.Upper); err != nil {
		return "", b, err
	}
	for text := range strings.FieldsSeq(h.cell(record, gapsColumn)) {
		gap, err := h.parseGap(text)
		if err != nil {
			return "", b, err
		}
		b.Gaps = append(b.Gaps, gap)
	}
	return h.cell(record, idColumn), b, nil
}

func (h *header) exclusive(end int64) (int64, error) {
	if !h.inclusive {
		return end, nil
	}
	if end == math.MaxInt64 {
		return 0, fmt.Errorf("end %d overflows", end)
	}
	return end + 1, nil
}

var gapPattern = regexp.MustCompile(`^(-?\d+)-(-?\d+)(?:@(\d+):(\d+))?$`)

func (h *header) parseGap(text string) (g pack.Gap, err error) {
	parts := gapPattern.FindStringSubmatch(text)
	if parts == nil {
		return g, fmt.Errorf("gap %.80q is neither LOWER-UPPER nor LOWER-UPPER@FROM:TO", text)
	}
	for k, value := range [...]*int64{&g.Lower, &g.Upper, &g.From, &g.To} {
		if parts[k+1] == "" {
			continue
		}
		if *value, err = parseWhole(parts[k+1]); err != nil {
			return g, fmt.Errorf("in a gap, %w", err)
		}
	}
	g.Upper, err = h.exclusive(g.Upper)
	return g, err
}

var (
	// Three zeros could be a group of thousands, so they are not taken as decimals.
	zeroDecimals = regexp.MustCompile(`[.,](0|00|0000+)$`)
	scientific   = regexp.MustCompile(`^[-+]?[\d.,]+[eE][-+]?\d+$`)
)

// parseWhole reads an integer, which a spreadsheet may have given zero decimals.
// It refuses what may have been rounded or could be read in two ways.
func parseWhole(text string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		n, err = strconv.ParseInt(zeroDecimals.ReplaceAllString(text, ""), 10, 64)
	}
	switch {
	case err == nil:
		return n, nil
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%.80q overflows 64 bits", text)
	case scientific.MatchString(text):
		return 0, fmt.Errorf("%.80q is in scientific notation and may have lost digits; write it in full", text)
	default:
		return 0, fmt.Errorf("%.80q is not a whole number; use digits only, with no unit or thousands separator", text)
	}
}
