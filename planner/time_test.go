package planner_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/graph"
	"github.com/wsplan/wsplan/internal/ir"
	"github.com/wsplan/wsplan/internal/timing"
	"github.com/wsplan/wsplan/planner"
	"github.com/wsplan/wsplan/planner/internal/plantest"
)

// timedSpec covers every mix of freedoms and goals, on plain and on live pipelines.
func timedSpec(t *testing.T, seed uint64) graph.Spec {
	spec := plantest.RandomLive(seed, 8)
	if seed%2 == 0 {
		spec = plantest.Random(seed, 8)
		spec.Frames = 1 + int(seed/2%3)
	}
	spec = plantest.WithTimes(spec, seed)
	fixed := mustPlan(t, spec, quick)
	if seed%3 > 0 {
		spec = plantest.WithAutoStreams(spec, 3)
	}
	if seed%5 < 2 {
		spec.Order = plan.Auto
	}
	switch seed % 7 {
	case 0, 1:
		spec.Sync, spec.Budget.Total = plan.SyncBudget, new(total(fixed)*9/10)
	case 2, 3:
		spec.Sync, spec.Deadline.PeriodNS = plan.SyncBudget, fixed.Timing.PeriodNS*6/5
	case 4:
		spec.Deadline.LatencyNS = fixed.Timing.LatencyNS
	}
	return spec
}

func TestRandomTimedPipelinesAreSafeAndStable(t *testing.T) {
	t.Parallel()
	var waited, spread int
	for seed := range *seeds / 32 {
		spec := timedSpec(t, seed)
		p := mustPlan(t, spec, quick)
		if !newOracle(p).safe() {
			t.Fatalf("seed %d: the model of safety refuses\n%s", seed, p.Bytes())
		}
		if err := simulate(t, p, seed); err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, p.Bytes())
		}
		if predicted := timing.Of(ir.Decode(p)); predicted != *p.Timing {
			t.Fatalf("seed %d: the plan says %+v, and the model %+v", seed, *p.Timing, predicted)
		}
		again, _, err := planner.Replan(t.Context(), mustGraph(t, spec), p, quick)
		if over, ok := errors.AsType[*planner.BudgetError](err); ok {
			again = over.Plan
		} else if err = errors.Join(err, planner.Check(mustGraph(t, spec), p)); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if !bytes.Equal(p.Bytes(), again.Bytes()) {
			t.Fatalf("seed %d:\n%s\nbecame\n%s", seed, p.Bytes(), again.Bytes())
		}
		waited += bytes.Count(p.Bytes(), []byte(`"added": "budget"`))
		spread += bytes.Count(p.Bytes(), []byte(`"stream": "auto1"`))
	}
	if min(waited, spread) < 10 {
		t.Errorf("too tame a sample: %d added waits, %d stages on a second stream", waited, spread)
	}
}

func TestAPeriodThatIsReachedWithNoDeadlineIsMetAsOne(t *testing.T) {
	t.Parallel()
	var tried uint64
	for seed := range *seeds / 48 {
		spec := timedSpec(t, seed)
		spec.Deadline, spec.Budget.Device = plan.Deadline{}, new(int64(1<<40))
		fastest, err := planner.Plan(t.Context(), mustGraph(t, spec), quick)
		if _, over := errors.AsType[*planner.BudgetError](err); over {
			continue
		} else if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		tried++
		spec.Deadline.PeriodNS = fastest.Timing.PeriodNS
		if _, err := planner.Plan(t.Context(), mustGraph(t, spec), quick); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
	if tried < *seeds/96 {
		t.Errorf("only %d pipelines were within their budgets", tried)
	}
}

// prefetch has room for a number of layers' weights, besides three activations.
func prefetch(stages int, layers int64) graph.Spec {
	spec := plantest.Application("prefetch", stages, 2, 1)
	spec.Sync, spec.Budget.Device = plan.SyncBudget, new((8*layers+3)<<20)
	return spec
}

func TestPrefetchingLosesNoStep(t *testing.T) {
	t.Parallel()
	for _, layers := range []int64{2, 31} {
		const stages = 1000
		p, err := planner.Plan(t.Context(), mustGraph(t, prefetch(stages, layers)), quick)
		if err != nil {
			t.Fatal(err)
		}
		// The first upload, each layer, and the last stage.
		if steps := timing.Of(ir.Decode(p)).PeriodNS; steps != stages/2+2 {
			t.Errorf("with room for %d layers, a frame takes %d steps", layers, steps)
		}
	}
}

func TestAMissedDeadlineGivesTheBestReachedAndTheCriticalPath(t *testing.T) {
	_, err := planner.Plan(t.Context(), readGraph(t, []byte(`
machine: {launch: 0}
deadline: {period: 4ms}
auto_streams: 2
buffers: {x: 1MiB}
stages:
  - {name: first, time: 3ms, load: 0.1, writes: x}
  - {name: aside, time: 1ms, load: 0.1}
  - {name: second, time: 2ms, load: 0.1, reads: x}`)), planner.Options{})
	late, ok := errors.AsType[*planner.BudgetError](err)
	if !ok || late.Plan.Timing.PeriodNS != 5e6 {
		t.Fatalf("got %v", err)
	}
	for _, want := range []string{"best period reached is 5 ms", "first 3 ms", "second 2 ms"} {
		if !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "aside") {
			t.Errorf("want %q and no other stage in: %v", want, err)
		}
	}
}

func TestEachTradeoffPointComesFromItsSettings(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		spec := plantest.WithAutoStreams(plantest.WithTimes(plantest.Application("forks", 7, 3, seed), seed), 0)
		points, err := planner.Tradeoff(t.Context(), mustGraph(t, spec), quick)
		if err != nil || len(points) < 3 {
			t.Fatalf("seed %d: %d points, and %v", seed, len(points), err)
		}
		for i, point := range points {
			p := point.Plan
			if i > 0 && (point.Bytes <= points[i-1].Bytes || p.Timing.PeriodNS >= points[i-1].Plan.Timing.PeriodNS) {
				t.Errorf("seed %d: point %d does not buy time with bytes", seed, i)
			}
			spec.Frames, spec.Sync, spec.Budget, spec.AutoStreams = p.Frames, p.Sync, p.Budget, p.AutoStreams
			if again := mustPlan(t, spec, quick); !bytes.Equal(again.Bytes(), p.Bytes()) {
				t.Errorf("seed %d: the settings of\n%s\ngive\n%s", seed, p.Bytes(), again.Bytes())
			}
		}
	}
	if _, err := planner.Tradeoff(t.Context(), mustGraph(t, plantest.Random(1, 4)), quick); !errors.Is(err, planner.ErrNoTimes) {
		t.Errorf("without times: %v", err)
	}
}

// BenchmarkPrefetch reports a frame's steps over the fewest possible.
func BenchmarkPrefetch(b *testing.B) {
	for _, stages := range []int{1000, 5000, 20_000} {
		for _, layers := range []int64{2, 31} {
			b.Run(fmt.Sprint(stages, "/", layers), func(b *testing.B) {
				var p *plan.Plan
				for b.Loop() {
					p = mustPlan(b, prefetch(stages, layers), planner.Options{})
				}
				b.ReportMetric(float64(timing.Of(ir.Decode(p)).PeriodNS)/float64(stages/2+2), "steps/fewest")
			})
		}
	}
}

// BenchmarkTimeSearch leaves order, streams and waits to the planner, in three quarters of the listed schedule's
// arena or with a tenth more than its period. It reports the result over the listed schedule.
func BenchmarkTimeSearch(b *testing.B) {
	for _, shape := range []string{"cross", "forks", "training"} {
		for _, stages := range []int{200, 5000} {
			for _, frames := range []int{1, 3} {
				for _, goal := range []string{"budget", "deadline"} {
					b.Run(fmt.Sprint(shape, "/", stages, "/", frames, "/", goal), func(b *testing.B) {
						spec := plantest.WithTimes(application(shape, stages, 4, frames, 1), 1)
						listed := mustPlan(b, spec, quick)
						spec = plantest.WithAutoStreams(spec, 4)
						spec.Order, spec.Sync = plan.Auto, plan.SyncBudget
						if goal == "budget" {
							spec.Budget.Device = new(listed.Arenas.Device.Size / 4 * 3)
						} else {
							spec.Deadline.PeriodNS = listed.Timing.PeriodNS / 10 * 11
						}
						var p *plan.Plan
						for b.Loop() {
							p = mustPlan(b, spec, planner.Options{})
						}
						b.ReportMetric(float64(p.Timing.PeriodNS)/float64(listed.Timing.PeriodNS), "period/listed")
						b.ReportMetric(float64(p.Arenas.Device.Size)/float64(listed.Arenas.Device.Size), "arena/listed")
					})
				}
			}
		}
	}
}

func TestOnlyValidNumbersOfFramesAreTried(t *testing.T) {
	t.Parallel()
	const stages = "\nstages: [{name: a, reads: in, writes: m, time: 1ms, load: 0.3}, {name: b, reads: m, writes: last, time: 1ms, load: 0.3}]"
	for _, buffers := range []string{
		"in: {size: 1MiB, role: input}, last: {size: 1MiB, role: state}, out: {view: last, size: 1MiB, role: output}",
		"in: {size: 2^61, role: input}, last: {size: 1MiB, role: output}",
	} {
		g := readGraph(t, []byte("buffers: {m: 1MiB, "+buffers+"}"+stages))
		points, err := planner.Tradeoff(t.Context(), g, quick)
		if err != nil || points[len(points)-1].Plan.Frames != 1 {
			t.Errorf("%s: the trade-off is %v, %v", buffers, points, err)
		}
		if _, err := planner.Advise(t.Context(), g, quick); err != nil {
			t.Errorf("%s: %v", buffers, err)
		}
	}
}
