// Package cpp is a CUDA C++ program. Its only Go is the test that keeps its plan and header current.
package cpp

import (
	"bytes"
	"flag"
	"os"
	"testing"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/graph/pipeline"
	"github.com/wsplan/wsplan/planner"
	"github.com/wsplan/wsplan/planner/codegen"
)

var update = flag.Bool("update", false, "rewrite the plan and the header")

func TestPlanAndHeaderAreCurrent(t *testing.T) {
	file, err := pipeline.Load("edges.yaml")
	if err != nil {
		t.Fatal(err)
	}
	g, err := file.Graph(t.Context(), pipeline.Options{})
	if err != nil {
		t.Fatal(err)
	}
	committed, _ := plan.Load("edges.plan.json") // a missing or broken file is reported as stale
	p, _, err := planner.Replan(t.Context(), g, committed, planner.Options{})
	if err != nil {
		t.Fatal(err)
	}
	header, err := codegen.C(p, "")
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string][]byte{"edges.plan.json": p.Bytes(), "edges_plan.h": header} {
		if *update {
			if err := os.WriteFile(path, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := os.ReadFile(path); !bytes.Equal(got, want) {
			t.Errorf("%s is stale; run go test ./examples/cpp -update", path)
		}
	}
}
