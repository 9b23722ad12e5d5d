package runtest

import (
	"flag"
	"iter"
	"testing"

	"github.com/wsplan/wsplan/arena/exercise"
	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/cuda"
	"github.com/wsplan/wsplan/cuda/cudatest"
	"github.com/wsplan/wsplan/cuda/sim"
	"github.com/wsplan/wsplan/graph"
	"github.com/wsplan/wsplan/planner"
	"github.com/wsplan/wsplan/planner/internal/plantest"
	"github.com/wsplan/wsplan/planner/pack"
)

var (
	seeds = flag.Uint64("seeds", 240, "how many random pipelines to try; the slower tests take a share of them")
	first = flag.Uint64("first", 0, "the `seed` to start from")
)

func sample(count uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for seed := *first; seed < *first+count && yield(seed); seed++ {
		}
	}
}

var quick = planner.Options{Effort: pack.Quick}

func TestMain(m *testing.M) { cudatest.Main(m) }

func planned(t *testing.T, spec graph.Spec) (*plan.Plan, error) {
	t.Helper()
	g, err := graph.New(spec)
	if err != nil {
		t.Fatalf("%s: %v", spec.Name, err)
	}
	return planner.Plan(t.Context(), g, quick)
}

func mustPlan(t *testing.T, spec graph.Spec) *plan.Plan {
	t.Helper()
	p, err := planned(t, spec)
	if err != nil {
		t.Fatalf("%s: %v", spec.Name, err)
	}
	return p
}

// liveSpec is a random pipeline with a random policy for its order and waits.
func liveSpec(seed uint64) graph.Spec {
	spec := plantest.RandomLive(seed, 10)
	if seed%23 == 0 {
		spec.Order = plan.Auto
	}
	spec.Sync = []plan.Sync{plan.SyncReady, plan.SyncMinimal}[seed/4%2]
	return spec
}

func simulator(seed uint64) *cuda.Device {
	return cuda.Must(sim.New(sim.Config{Seed: seed, Lazy: seed%3 == 0}).Open(0))
}

// A tally runs plans with skips, resets and failed frames, and adds up how many it met.
type tally struct{ exercise.Result }

func (sum *tally) exercise(t *testing.T, dev *cuda.Device, p *plan.Plan, seed uint64) {
	t.Helper()
	r, err := exercise.Run(t.Context(), dev, p, exercise.Options{Iterations: 16, Seed: seed, Failures: seed%2 == 0})
	if err != nil {
		t.Fatalf("seed %d: %v", seed, err)
	}
	sum.Frames, sum.Failed = sum.Frames+r.Frames, sum.Failed+r.Failed
	sum.Skipped, sum.PastChecks = sum.Skipped+r.Skipped, sum.PastChecks+r.PastChecks
}

func (sum *tally) wantEverything(t *testing.T) {
	t.Helper()
	t.Logf("%d frames passed and %d were made to fail; %d launches were skipped and %d checked an earlier frame", sum.Frames, sum.Failed, sum.Skipped, sum.PastChecks)
	if sum.Failed == 0 || sum.Skipped == 0 || sum.PastChecks == 0 {
		t.Error("the pipelines left something untried")
	}
}

func livePlan(t *testing.T, seed uint64) *plan.Plan {
	t.Helper()
	p := mustPlan(t, liveSpec(seed))
	if other := liveSpec(^seed); seed%10 == 0 {
		other.Unified = p.Unified
		merged, err := plan.Merge(p, mustPlan(t, other))
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		return merged
	}
	return p
}

func TestRandomLivePipelinesOnTheSimulator(t *testing.T) {
	var sum tally
	for seed := range sample(*seeds) {
		sum.exercise(t, simulator(seed), livePlan(t, seed), seed)
	}
	sum.wantEverything(t)
}

func TestRandomLivePipelinesOnTheGPU(t *testing.T) {
	dev := cudatest.GPU(t)
	var sum tally
	for seed := range sample(*seeds / 2) {
		sum.exercise(t, dev, livePlan(t, seed), seed)
	}
	sum.wantEverything(t)
}
