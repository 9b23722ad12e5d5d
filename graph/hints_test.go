package graph

import (
	"fmt"
	"testing"

	"github.com/wsplan/wsplan/graph/diag"
)

// The search for near names must end even where the list of mistakes is full first.
// No message shows what happens after that, so the test is within the package.
func TestTheSearchForNearNamesIsBounded(t *testing.T) {
	const names = 2000
	known, places := map[string]int{}, make([]diag.Pos, names)
	for i := range names {
		known[fmt.Sprint("x", i)] = i
	}
	var b builder
	meant := func(typed string) int { return b.unknownName(diag.Pos{}, "unknown", typed, known, places) }
	if got := meant("X100"); got != 100 {
		t.Fatalf("the first mistake is taken for name %d, want 100", got)
	}
	for range maxHints * 100_000 / names {
		meant("?")
	}
	if got := meant("X100"); got != -1 {
		t.Errorf("past the bound, the search still finds name %d", got)
	}
}
