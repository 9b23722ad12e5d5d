package planner_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/arena/verify"
	"github.com/wsplan/wsplan/graph"
	"github.com/wsplan/wsplan/planner"
	"github.com/wsplan/wsplan/planner/internal/plantest"
)

func TestAChainOfWorkspacesGetsTheMaxAndAlignMerge(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 3))
		var spec graph.Spec
		var needs []req.Set
		for i := range 1 + random.IntN(8) {
			stage, need := graph.Stage{Name: fmt.Sprint("s", i)}, req.Set{}
			for _, m := range req.Memories() {
				if random.IntN(4) > 0 {
					*need.At(m) = req.Block{Size: random.Int64N(5) * random.Int64N(1000), Align: 1 << random.IntN(11)}
					*stage.Workspace.At(m) = &graph.Workspace{Extent: graph.Extent{Size: need.At(m).Size, Align: need.At(m).Align}}
				}
			}
			spec.Stages, needs = append(spec.Stages, stage), append(needs, need)
		}
		want, _ := req.Merge(needs...)
		p := mustPlan(t, spec, planner.Options{})
		for _, m := range req.Memories() {
			if a := p.Arenas.At(m); (req.Block{Size: a.Size, Align: a.Align}) != *want.At(m) {
				t.Fatalf("seed %d: the %s arena is %+v, not %v", seed, m, *a, *want.At(m))
			}
		}
	}
}

// eachListing calls visit with the spec's stages in every order that its dependencies allow.
func eachListing(g *graph.Graph, spec graph.Spec, listed []int, visit func(graph.Spec)) {
	if len(listed) == len(spec.Stages) {
		stages := spec.Stages
		spec.Stages = nil
		for _, i := range listed {
			spec.Stages = append(spec.Stages, stages[i])
		}
		visit(spec)
		return
	}
	for i := range spec.Stages {
		waiting := func(d graph.Dependency) bool { return d.Back == 0 && !slices.Contains(listed, d.Stage) }
		if !slices.Contains(listed, i) && !slices.ContainsFunc(g.Dependencies(i), waiting) {
			eachListing(g, spec, append(listed, i), visit)
		}
	}
}

func TestAutoOrderAgreesWithBruteForce(t *testing.T) {
	t.Parallel()
	gained, proved := 0, 0
	for seed := range *seeds / 12 {
		spec := plantest.Random(seed, 5)
		spec.Frames, spec.Sync = 1+int(seed%3/2), plan.SyncMinimal
		for i := range spec.Buffers {
			// Who clears a buffer depends on the listing, and padding on the packing.
			spec.Buffers[i].Clear, spec.Buffers[i].Align = false, 0
		}
		listed, auto := mustPlan(t, spec, quick), mustPlan(t, spec, planner.Options{Order: plan.Auto})
		least := listed.Arenas.Device.Size
		eachListing(mustGraph(t, spec), spec, nil, func(other graph.Spec) { least = min(least, mustPlan(t, other, quick).Arenas.Device.Size) })
		if got := auto.Arenas.Device.Size; got > listed.Arenas.Device.Size || got > least && (auto.OrderProved || spec.Frames == 1) {
			t.Fatalf("seed %d: auto takes %d (proved: %v), listed %d, the best order %d", seed, got, auto.OrderProved, listed.Arenas.Device.Size, least)
		}
		if auto.Arenas == listed.Arenas && !slices.EqualFunc(auto.Stages, listed.Stages, func(a, b plan.Stage) bool { return a.Name == b.Name }) {
			t.Fatalf("seed %d: stages moved for no gain", seed)
		}
		if least < listed.Arenas.Device.Size {
			gained++
		}
		if auto.OrderProved {
			proved++
		}
	}
	if gained < 10 || proved < 100 {
		t.Errorf("too tame a sample: %d gained, %d proved", gained, proved)
	}
}

func TestTheBudgetGetsAsFewWaitsAsFit(t *testing.T) {
	spec := graph.Spec{Sync: plan.SyncBudget}
	for i := range 5 {
		stage := graph.Stage{Name: fmt.Sprint("s", i), Stream: fmt.Sprint("stream", i)}
		stage.Workspace.Device = &graph.Workspace{Extent: graph.Extent{Size: mib}}
		spec.Stages = append(spec.Stages, stage)
	}
	for fitting := range int64(6) {
		spec.Budget.Device = new(fitting * mib)
		p, err := planner.Plan(t.Context(), mustGraph(t, spec), planner.Options{})
		if fitting == 0 {
			if over, ok := errors.AsType[*planner.BudgetError](err); !ok || over.Plan.Arenas.Device.Size != mib {
				t.Errorf("with no room, want the smallest reachable size; got %v", err)
			}
			continue
		} else if err != nil {
			t.Fatal(err)
		}
		var saved []int64
		for _, s := range p.Stages {
			for _, w := range s.Waits {
				saved = append(saved, w.Saves)
			}
		}
		if !slices.Equal(saved, slices.Repeat([]int64{mib}, int(5-fitting))) || p.Arenas.Device.Size != fitting*mib {
			t.Errorf("%d MiB: the arena is %d, and the waits save %v", fitting, p.Arenas.Device.Size, saved)
		}
	}
}

// This is too large for the search to weigh many schedules.
func TestALargePipelineGetsNoSpareWait(t *testing.T) {
	t.Parallel()
	g := readGraph(t, []byte(`
frames: 2
sync: budget
budget: {device: 3MiB}
stages: [{repeat: {s: 4, i: 160}, name: k$(s)_$i, stream: s$s, workspace: {device: 1MiB}}]
`))
	p, err := planner.Plan(t.Context(), g, quick)
	if err != nil {
		t.Fatal(err)
	}
	var waits []plan.Wait
	for _, s := range p.Stages {
		waits = append(waits, s.Waits...)
	}
	if slices.ContainsFunc(waits, func(w plan.Wait) bool { return p.Arenas.Device.Size+w.Saves <= 3<<20 }) {
		t.Errorf("the arena is %d, with the waits %+v", p.Arenas.Device.Size, waits)
	}
}

func TestOneWaitIsFoundAmongHundreds(t *testing.T) {
	t.Parallel()
	p, err := planner.Plan(t.Context(), readGraph(t, []byte(`
sync: budget
budget: {device: 12MiB}
stages: [{repeat: {i: 300, s: 2}, name: k$(s)_$i, stream: s$s, workspace: {device: "if(i == 7, 8MiB, 1MiB)"}}]
`)), quick)
	if err != nil || bytes.Count(p.Bytes(), []byte(`"for"`)) != 1 {
		t.Errorf("more than one wait, or %v", err)
	}
}

func TestEachBufferGetsTheSlotsThatItNeeds(t *testing.T) {
	_, p := planYAML(t, []byte(`
frames: 3
buffers: {in: {size: 1, role: input}, crossing: 1, scratch: 1, memory: {size: 1, role: state}, out: {size: 1, role: output}}
stages:
  - {name: a, stream: one, reads: [in, memory], writes: crossing}
  - {name: b, stream: two, reads: crossing, writes: scratch}
  - {name: c, stream: two, reads: [scratch, in, crossing], writes: out}
  - {name: d, stream: three, writes: memory}
`))
	for _, b := range p.Buffers {
		if want := map[string]int{"in": 3, "crossing": 3, "scratch": 1, "memory": 1, "out": 3}[b.Name]; len(b.Offsets) != want {
			t.Errorf("%s has the slots %v; want %d", b.Name, b.Offsets, want)
		}
	}
	if want := []plan.Wait{{For: "d", By: plan.ByStream, Back: 1}}; !slices.Equal(p.Stages[0].Waits, want) {
		t.Errorf("a waits for %v; want %v", p.Stages[0].Waits, want)
	}
}

func TestCancellingKeepsASafePlan(t *testing.T) {
	g := readGraph(t, plantest.Large("synced", 200))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	p, err := planner.Plan(ctx, g, planner.Options{Progress: func(req.Memory, int64, int64) { cancel() }})
	if err = errors.Join(err, verify.Plan(p)); err != nil || ctx.Err() == nil {
		t.Fatalf("cancelled: %v; got %v", ctx.Err(), err)
	}
	if _, err := planner.Plan(ctx, g, planner.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("planning that never began gave %v", err)
	}
}

func TestAutoOrderMeetsABudgetThatSomeOrderMeets(t *testing.T) {
	t.Parallel()
	reordered := 0
	for seed := range uint64(400) {
		spec := plantest.Random(seed, 5)
		spec.Sync = plan.SyncMinimal
		least := int64(math.MaxInt64)
		eachListing(mustGraph(t, spec), spec, nil, func(other graph.Spec) { least = min(least, mustPlan(t, other, quick).Arenas.Pinned.Size) })
		if least < mustPlan(t, spec, quick).Arenas.Pinned.Size {
			reordered++
		}
		for _, b := range spec.Buffers {
			if b.Role == plan.External && b.Memory == req.Pinned {
				least += b.Size
			}
		}
		spec.Order = plan.Auto
		spec.Budget.Pinned = &least
		if _, err := planner.Plan(t.Context(), mustGraph(t, spec), planner.Options{}); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
	if reordered < 10 {
		t.Errorf("the listed order misses only %d of the budgets", reordered)
	}
}
