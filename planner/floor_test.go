package planner_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/graph"
	"github.com/wsplan/wsplan/planner"
	"github.com/wsplan/wsplan/planner/internal/plantest"
)

func addedStages(p *plan.Plan, why plan.Addition) (names []string) {
	for _, s := range p.Stages {
		if s.Added == why {
			names = append(names, s.Name)
		}
	}
	return names
}

func takesOffers(p *plan.Plan) bool {
	return slices.ContainsFunc(p.Stages, func(s plan.Stage) bool { return s.Added != "" })
}

func isOffered(b graph.Buffer) bool { return b.Offload }

// offerCase is a random pipeline with offers, and its plans with no budget and with one that cannot be met.
type offerCase struct {
	graph.Spec
	loose, lowest *plan.Plan
}

func newOfferCase(t *testing.T, seed uint64) offerCase {
	c := offerCase{Spec: plantest.WithIdleTemps(plantest.RandomOffers(seed, 10), seed)}
	c.Frames, c.Unified = 1+int(seed%3), seed%13 == 0 && !slices.ContainsFunc(c.Buffers, isOffered)
	if seed%5 < 2 {
		c.Order = plan.Auto
	}
	if seed%7 == 0 {
		c.Sync, c.Budget.Total = plan.SyncBudget, new(int64(1<<40))
	}
	if seed%11 == 0 {
		c.AutoStreams = 2
	}
	c.loose = mustPlan(t, c.Spec, quick)
	c.lowest = mustPlan(t, c.within(-1), quick)
	return c
}

func (c offerCase) size(p *plan.Plan) int64 {
	if c.Unified {
		return total(p)
	}
	return p.Arenas.Device.Size
}

// within returns the pipeline with a budget that leaves so many bytes for the arena.
func (c offerCase) within(bytes int64) graph.Spec {
	for _, b := range c.loose.Buffers {
		if b.Role == plan.External && b.View == "" && (c.Unified || b.Memory == req.Device) && bytes >= 0 {
			bytes += b.Size * int64(max(b.Slots, 1))
		}
	}
	if c.Unified {
		c.Budget.Total = new(max(bytes, 1))
	} else {
		c.Budget.Device = new(max(bytes, 1))
	}
	return c.Spec
}

func (c offerCase) halfway() int64 { return (c.size(c.lowest) + c.size(c.loose)) / 2 }

// mustReplan returns a plan that is within its limits, and passes Check.
func mustReplan(t *testing.T, spec graph.Spec, previous *plan.Plan) *plan.Plan {
	t.Helper()
	g := mustGraph(t, spec)
	p, _, err := planner.Replan(t.Context(), g, previous, quick)
	if err != nil {
		t.Errorf("%s: %v", spec.Name, err)
		return mustPlan(t, spec, quick)
	}
	if err := planner.Check(g, p); err != nil {
		t.Fatalf("%s: %v\n%s", spec.Name, err, p.Bytes())
	}
	return p
}

// meetsTightBudgets holds that the size which an impossible budget reaches is a budget that can be met, and so is one above it.
func (c offerCase) meetsTightBudgets(t *testing.T) (plans []*plan.Plan) {
	if takesOffers(c.loose) || c.size(c.lowest) > c.size(c.loose) {
		t.Fatalf("%s: offers are taken with no budget, or raise the arena\n%s", c.Name, c.loose.Bytes())
	}
	for _, budget := range []int64{c.halfway(), c.size(c.lowest)} {
		p := mustReplan(t, c.within(budget), nil)
		if !newOracle(p).safe() {
			t.Fatalf("%s: the plan breaks the model\n%s", c.Name, p.Bytes())
		}
		plans = append(plans, p)
	}
	return plans
}

// survivesEdits plans again from the plan for the halfway budget, and from another pipeline's.
func (c offerCase) survivesEdits(t *testing.T, halfway, unrelated *plan.Plan) {
	if again := mustReplan(t, c.within(c.halfway()), halfway); !bytes.Equal(again.Bytes(), halfway.Bytes()) {
		t.Errorf("%s: planning again changes\n%s\nto\n%s", c.Name, halfway.Bytes(), again.Bytes())
	}
	if takesOffers(mustReplan(t, c.Spec, halfway)) {
		t.Errorf("%s: offers outlast the budget that called for them", c.Name)
	}
	mustReplan(t, c.within(c.size(c.lowest)), halfway)
	mustReplan(t, c.within(c.halfway()), unrelated)
}

// arenaForDeadline returns the arena's size for a deadline that a known plan meets.
func (c offerCase) arenaForDeadline(t *testing.T, known *plan.Plan) int64 {
	c.Deadline.PeriodNS = max(known.Timing.PeriodNS, c.loose.Timing.PeriodNS)
	return c.size(mustReplan(t, c.Spec, nil))
}

func TestRandomOffers(t *testing.T) {
	t.Parallel()
	var (
		asked, offloaded, repeated, both, deadlines, larger int
		unrelated                                           *plan.Plan
	)
	for seed := range *seeds / 80 {
		c := newOfferCase(t, seed)
		plans := c.meetsTightBudgets(t)
		for _, p := range plans {
			copies, repeats := min(len(addedStages(p, plan.ForOffload)), 1), min(len(addedStages(p, plan.ForRecompute)), 1)
			asked, offloaded, repeated, both = asked+1, offloaded+copies, repeated+repeats, both+copies*repeats
		}
		if seed%2 == 0 {
			c.survivesEdits(t, plans[0], unrelated)
		} else if c.loose.Timing != nil && takesOffers(plans[0]) {
			deadlines++
			if got, known := c.arenaForDeadline(t, plans[0]), c.size(plans[0]); got > known {
				t.Logf("%s: a deadline takes %d bytes, and a plan of %d meets it", c.Name, got, known)
				larger++
			}
		}
		unrelated = c.lowest
	}
	t.Logf("of %d plans, %d offload, %d repeat and %d do both; %d of %d deadlines take more bytes than they need", asked, offloaded, repeated, both, larger, deadlines)
	if offloaded < asked/5 || repeated < asked/20 || both <= asked/100 || deadlines == 0 {
		t.Error("too tame a sample")
	}
	if larger > 1+deadlines/20 {
		t.Error("too many deadlines take more bytes than they need")
	}
}
