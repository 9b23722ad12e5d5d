package planner_test

import (
	"bytes"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/graph"
	"github.com/wsplan/wsplan/graph/pipeline"
	"github.com/wsplan/wsplan/planner"
	"github.com/wsplan/wsplan/planner/internal/plantest"
)

func loadGraph(t testing.TB, path string, o pipeline.Options) *graph.Graph {
	t.Helper()
	file, err := pipeline.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	g, err := file.Graph(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func planConfig(t testing.TB, name string, set ...pipeline.Override) *plan.Plan {
	t.Helper()
	p, err := planner.Plan(t.Context(), loadGraph(t, "../configs/"+name+".yaml", pipeline.Options{Set: set}), planner.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestRealPipelinesReachTheirKnownPeaks(t *testing.T) {
	for name, want := range map[string]int64{"centerpoint": 158_886_400, "segmentation": 82_944_000} {
		if got := planConfig(t, name).Arenas.Device; got.Size != want || !got.Optimal {
			t.Errorf("%s: %+v; want %d, optimal", name, got, want)
		}
	}
}

func TestOneParamScalesAnApplication(t *testing.T) {
	for name, c := range map[string]struct {
		set        pipeline.Override
		last, none string
	}{
		"stitcher": {pipeline.Override{Param: "cameras", Value: "8"}, `"blend7"`, `"blend8"`},
		"llm":      {pipeline.Override{Param: "layers", Value: "80"}, `"layer79.`, `"layer80.`},
	} {
		if data := string(planConfig(t, name, c.set).Bytes()); !strings.Contains(data, c.last) || strings.Contains(data, c.none) {
			t.Errorf("%s with %v does not end at %s", name, c.set, c.last)
		}
	}
}

func TestTheMergedConfigIsCurrent(t *testing.T) {
	merged, err := plan.Merge(loadPlan(t, "../configs/llm.plan.json"), loadPlan(t, "../configs/llm.decode.plan.json"))
	if err != nil || merged.Fingerprint() != loadPlan(t, "../configs/llm.merged.plan.json").Fingerprint() {
		t.Errorf("%v; run wsplan merge configs/llm.yaml -o configs/llm.merged.plan.json", err)
	}
}

func loadPlan(t testing.TB, path string) *plan.Plan {
	t.Helper()
	p, err := plan.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// At this size only the trade-off uses several cores. TestLargePlansAreTheSameOnOneCore covers the layout.
func TestPlansAreTheSameOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	plansOn := func(cores int) []byte {
		runtime.GOMAXPROCS(cores)
		_, p := planYAML(t, plantest.Large("synced", 40))
		points, err := planner.Tradeoff(t.Context(), mustGraph(t, plantest.WithTimes(plantest.Application("cross", 2, 2, 1), 1)), quick)
		if err != nil || len(points) < 2 {
			t.Fatalf("%d points, and %v", len(points), err)
		}
		all := p.Bytes()
		for _, point := range points {
			all = append(all, point.Plan.Bytes()...)
		}
		return all
	}
	if !bytes.Equal(plansOn(1), plansOn(8)) {
		t.Error("the plans differ")
	}
}

// BenchmarkConfigs reads, plans and verifies each config afresh.
func BenchmarkConfigs(b *testing.B) {
	paths, _ := filepath.Glob("../configs/*.yaml")
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".yaml")
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				planConfig(b, name)
			}
		})
	}
}
