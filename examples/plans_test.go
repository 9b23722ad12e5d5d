package examples

import (
	"flag"
	"os"
	"testing"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/graph/pipeline"
	"github.com/wsplan/wsplan/planner"
)

var update = flag.Bool("update", false, "rewrite the plans that the Go examples embed")

func TestEmbeddedPlansAreCurrent(t *testing.T) {
	for _, c := range []struct {
		pipeline, plan string
		noReuse        bool
	}{
		{"imagepipe/imagepipe.yaml", "imagepipe/imagepipe.plan.json", false},
		{"imagepipe/imagepipe.yaml", "imagepipe/no-reuse.plan.json", true},
		{"gorgonia/squares.yaml", "gorgonia/squares.plan.json", false},
	} {
		file, err := pipeline.Load(c.pipeline)
		if err != nil {
			t.Fatal(err)
		}
		g, err := file.Graph(t.Context(), pipeline.Options{})
		if err != nil {
			t.Fatal(err)
		}
		committed, loadErr := plan.Load(c.plan)
		want, _, err := planner.Replan(t.Context(), g, committed, planner.Options{NoReuse: c.noReuse})
		switch {
		case err != nil:
			t.Fatal(err)
		case *update:
			if err := os.WriteFile(c.plan, want.Bytes(), 0o644); err != nil {
				t.Fatal(err)
			}
		case loadErr != nil:
			t.Error(loadErr)
		case committed.Fingerprint() != want.Fingerprint():
			t.Errorf("%s is stale; run go test ./examples -update", c.plan)
		}
	}
}
