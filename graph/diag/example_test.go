package diag_test

import (
	"fmt"
	"slices"

	"github.com/wsplan/wsplan/graph/diag"
)

func Example() {
	var mistakes diag.List
	known := slices.Values([]string{"decoded", "resized"})
	mistakes.Add(diag.Pos{File: "p.yaml", Line: 14, Column: 9}, `no buffer is called "decodde"`+diag.Hint("decodde", known))
	mistakes.Add(diag.Pos{File: "p.yaml", Line: 3, Column: 3}, `no buffer is called "mask"`+diag.Hint("mask", known))
	fmt.Println(mistakes.Sorted())
	// Output:
	// p.yaml:3:3: no buffer is called "mask"
	// p.yaml:14:9: no buffer is called "decodde"; did you mean "decoded"?
}
