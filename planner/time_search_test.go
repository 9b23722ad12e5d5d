package planner

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/graph"
	"github.com/wsplan/wsplan/internal/ir"
)

var (
	timedSeeds  = flag.Uint64("timed-seeds", 24, "how many timed pipelines are held against trying everything")
	timedFrom   = flag.Uint64("timed-from", 0, "the first of their seeds")
	timedStages = flag.Int("timed-stages", 4, "how many stages those have")
)

// smallTimed returns a few stages with random times, and a random mix of freedoms and goals.
func smallTimed(seed uint64, stages int) graph.Spec {
	const mib, us = 1 << 20, 1000
	random := rand.New(rand.NewPCG(seed, 4))
	spec := graph.Spec{Frames: 1 + int(seed%4/3), Sync: plan.SyncBudget, AutoStreams: []int{0, 2, 3}[random.IntN(3)]}
	if random.IntN(3) > 0 {
		spec.Order = plan.Auto
	}
	var bytes, time int64
	// Waits for an earlier frame multiply the choices.
	for i := range stages - (spec.Frames - 1) {
		out := graph.Buffer{Name: fmt.Sprint("b", i), Extent: graph.Extent{Size: (1 + random.Int64N(4)) * mib}}
		s := graph.Stage{Name: fmt.Sprint("s", i), Writes: []string{out.Name}}
		s.Workspace.Device = &graph.Workspace{Extent: graph.Extent{Size: random.Int64N(8) * mib}}
		s.TimeNS, s.Load = new((1+random.Int64N(20))*50*us), plan.Share(1+random.IntN(10))*plan.FullLoad/10
		if random.IntN(4) == 0 {
			s.Engine, s.Load = plan.Upload, 0
		}
		if spec.AutoStreams == 0 {
			s.Stream = fmt.Sprint("stream", random.IntN(3))
		}
		for j := range i {
			if random.IntN(4) == 0 {
				s.Reads = append(s.Reads, spec.Buffers[j].Name)
			}
		}
		spec.Buffers, spec.Stages = append(spec.Buffers, out), append(spec.Stages, s)
		bytes, time = bytes+out.Size+s.Workspace.Device.Size, time+*s.TimeNS
	}
	if random.IntN(2) == 0 {
		spec.Deadline.PeriodNS = time * (55 + random.Int64N(45)) / 100
	} else {
		spec.Budget.Device = new(bytes * (40 + random.Int64N(50)) / 100)
	}
	return spec
}

func smallCandidate(t *testing.T, seed uint64, stages int) candidate {
	t.Helper()
	g, err := graph.New(smallTimed(seed, stages))
	if err != nil {
		t.Fatal(err)
	}
	c, err := newCandidate(t.Context(), g, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func apartFromWaits(k cost) cost {
	k.waits, k.allWaits = 0, 0
	return k
}

// tryEverything tries every order, every stream for each stage, and every set of streams' waits.
func (s *timeSearch) tryEverything() {
	visit := func(order []ir.StageID) bool {
		s.eachAssignment(choice{order: slices.Clone(order), stream: slices.Clone(s.base.schedule.Stream)}, 0, 0)
		return true
	}
	if s.reorders {
		(&orderSearch{before: s.before}).eachOrder(nil, 0, visit)
	} else {
		visit(s.base.order)
	}
}

// eachAssignment opens the streams in turn, since they differ only in name.
func (s *timeSearch) eachAssignment(ch choice, position, used int) {
	if position == len(s.free) {
		s.eachWaitSet(ch, 0, 1)
		return
	}
	for i, stream := range s.open[:min(used+1, len(s.open))] {
		ch.stream = slices.Clone(ch.stream)
		ch.stream[ch.order[position]] = stream
		s.eachAssignment(ch, position+1, max(used, i+1))
	}
}

// eachWaitSet gives each stage at most one wait for each other stream, since the later of two implies the earlier.
func (s *timeSearch) eachWaitSet(ch choice, position int, stream ir.StreamID) {
	count := len(ch.order)
	switch {
	case position == count:
		if s.best.order == nil {
			s.try(ch, worstCost)
		}
		s.try(ch, s.best.cost)
		clear(s.seen)
		return
	case int(stream) == len(s.base.Streams):
		s.eachWaitSet(ch, position+1, 1)
		return
	}
	s.eachWaitSet(ch, position, stream+1)
	if stream == ch.stream[ch.order[position]] {
		return
	}
	known := s.candidateOf(ch).schedule.AtStart(ch.order[position])[stream]
	for step := int(known) + 1; step < position; step++ {
		if ch.stream[ch.order[(step+s.base.Frames*count)%count]] == stream {
			s.eachWaitSet(s.withWait(ch, position, step, false), position, stream+1)
		}
	}
}

// ringSeeds end the climb with a ring of waits in the wrong order, unless stages exchange their turns.
var ringSeeds = []uint64{483, 643, 1815, 2391}

func TestTheTimeSearchMatchesTryingEverything(t *testing.T) {
	t.Parallel()
	var waited uint64
	// Only the exhaustive step finds the best schedules of the last three.
	seeds := slices.Concat(ringSeeds, []uint64{5595, 6158, 8543})
	for seed := range *timedSeeds {
		seeds = append(seeds, *timedFrom+seed)
	}
	for _, seed := range seeds {
		start := smallCandidate(t, seed, *timedStages)
		all := start.withDependencies().launchOrders()[0].withWaits().withLives().newTimeSearch()
		all.tryEverything()
		found, best := planned(start).cost(), all.best.cost
		if found.waits > 0 {
			waited++
		}
		if apartFromWaits(best).less(apartFromWaits(found)) {
			t.Errorf("seed %d: the search found %+v, but %+v is reached by %+v", seed, found, best, all.best.choice)
		}
	}
	if waited < *timedSeeds/8 {
		t.Errorf("too tame a sample: %d have added waits", waited)
	}
}

// Larger pipelines have only the climb, so it must do well without the help that small ones get.
func TestTheClimbAloneMatchesTryingEverything(t *testing.T) {
	t.Parallel()
	seeds := slices.Clone(ringSeeds)
	for seed := range uint64(12) {
		seeds = append(seeds, seed)
	}
	for _, seed := range seeds {
		c := smallCandidate(t, seed, 4).withDependencies().launchOrders()[0].withWaits().withLives()
		all, s := c.newTimeSearch(), c.newTimeSearch()
		all.tryEverything()
		s.climbFrom(s.trySeeds())
		s.exchangeTurns()
		if found, best := apartFromWaits(s.best.cost), apartFromWaits(all.best.cost); best.less(found) {
			t.Errorf("seed %d: the climb found %+v, but %+v is reached by %+v", seed, found, best, all.best.choice)
		}
	}
}
