package onnx

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// names hands out names that are distinct. The zero value is ready.
type names struct{ claims map[string]int }

// claim returns name, with a number after it if it was taken.
func (n *names) claim(name string) string {
	if n.claims == nil {
		n.claims = map[string]int{}
	}
	unique := name
	for n.claims[unique] > 0 {
		n.claims[name]++
		unique = fmt.Sprint(name, "_", n.claims[name])
	}
	n.claims[unique] = 1
	return unique
}

var (
	notIdentifier = regexp.MustCompile(`\W+`)
	// hyphenated matches "batch-size", which is a name and not a difference.
	hyphenated = regexp.MustCompile(`\w-[A-Za-z]`)
)

// identifier returns a legal name for a param.
func identifier(name string) string {
	name = strings.Trim(notIdentifier.ReplaceAllString(name, "_"), "_")
	if name == "" || name[0] <= '9' {
		name = "dim" + name
	}
	return name[:min(len(name), maxParamBytes)]
}

// printable returns text with its control characters and invalid bytes escaped.
func printable(text string) string {
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}

// legalName returns name unchanged if a pipeline can hold it.
func legalName(name string) string {
	if !utf8.ValidString(name) {
		name = printable(name)
	}
	return strings.ToValidUTF8(name[:min(len(name), maxNameBytes)], "")
}
