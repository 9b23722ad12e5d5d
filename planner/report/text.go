package report

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/bidi"
)

const (
	nonJoiner, joiner   = '\u200c', '\u200d' // part of the spelling of some scripts
	isolate, endIsolate = "\u2068", "\u2069"
)

// visible readies a name for showing. What would be invisible, break a line or
// reorder its neighbours becomes an escape, and right-to-left text is isolated.
func visible(name string) string {
	var text strings.Builder
	rightToLeft := false
	for _, r := range name {
		if !unicode.IsGraphic(r) && r != nonJoiner && r != joiner {
			text.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
			continue
		}
		properties, _ := bidi.LookupRune(r)
		rightToLeft = rightToLeft || properties.Class() == bidi.R || properties.Class() == bidi.AL
		text.WriteRune(r)
	}
	if rightToLeft {
		return isolate + text.String() + endIsolate
	}
	return text.String()
}

// shorten keeps at most limit characters. It cuts the middle, since generated
// names differ at either end.
func shorten(text string, limit int) string {
	runes := []rune(text)
	if len(runes) <= limit {
		return text
	}
	return string(runes[:limit/2]) + "…" + string(runes[len(runes)-(limit-1)/2:])
}

func firstFew(items []string, limit int) []string {
	if len(items) <= limit {
		return items
	}
	return append(slices.Clip(items[:limit-1]), "and "+grouped(int64(len(items)-limit+1))+" more")
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return grouped(int64(n)) + " " + noun
}

func grouped(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}
