package planner

import (
	"context"
	"fmt"
	"slices"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/graph"
	"github.com/wsplan/wsplan/planner/internal/schedule"
	"github.com/wsplan/wsplan/planner/internal/text"
)

// Advice is an edit to a pipeline, priced by planning again with it.
type Advice struct {
	// Edit is what to write, and Effect what it does apart from memory.
	Edit, Effect string
	// Change is how much each arena grows, from one fresh plan to the other.
	Change req.PerMemory[int64]
}

// Advise prices the edits that trade memory for overlap, either way: the
// launch order, one more wait, one frame fewer, and another sync.
func Advise(ctx context.Context, g *graph.Graph, o Options) ([]Advice, error) {
	s, err := newSearch(ctx, g, o)
	if err != nil {
		return nil, err
	}
	base := s.choose(s.orders())
	var advice []Advice
	price := func(edit, effect string, apply func(*search)) {
		edited, outline := *s, *s.outline
		edited.outline = &outline
		apply(&edited)
		after, a := edited.choose(edited.orders()).sizes(), Advice{Edit: edit, Effect: effect}
		for _, m := range req.Memories() {
			*a.Change.At(m) = after[m] - base.sizes()[m]
		}
		advice, s.err = append(advice, a), edited.err
	}
	if s.outline.Order == plan.Listed {
		price("order: auto", "launches the stages in another order", func(e *search) { e.outline.Order = plan.Auto })
	}
	if w, found := s.bestWait(base); found {
		stage, first := text.Name(s.outline.Stages[w.Stage].Name), text.Name(s.outline.Stages[w.For].Name)
		price(fmt.Sprintf("after: [%s] on %s", first, stage), "one more wait, so less overlap", func(e *search) { e.needs = append(slices.Clip(e.needs), w) })
	}
	if fewer := s.outline.Frames - 1; fewer > 0 {
		price(fmt.Sprint("frames: ", fewer), "one frame fewer in flight", func(e *search) { e.outline.Frames = fewer })
	}
	if extra := len(added(base.Schedule, plan.SyncReady)) + len(added(base.Schedule, plan.SyncBudget)); extra > 0 {
		price("sync: minimal", "drops "+text.Count(extra, "added wait"), func(e *search) { e.outline.Sync = plan.SyncMinimal })
	} else if s.outline.Sync == plan.SyncMinimal && len(s.readyWaits(base.Schedule)) > 0 {
		price("sync: ready", "the CPU waits before it refills pinned workspace", func(e *search) { e.outline.Sync = plan.SyncReady })
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return advice, s.err
}

// bestWait returns, of the waits that `after` can ask for, the one that lowers the bounds most.
func (s *search) bestWait(base draft) (best schedule.Wait, found bool) {
	q, t := s.newSqueeze(base.Schedule), s.newTries()
	least := s.bounds(base.Schedule).total()
	for _, w := range slices.Concat(q.byStream, q.byHost) {
		if w.Back > 0 || w.ByHost && s.lanes.Of[w.Stage] != schedule.HostLane || !t.take() {
			continue
		}
		w.Added = ""
		if total := s.bounds(s.schedule(base.Order, base.Waits, []schedule.Wait{w})).total(); total < least {
			best, found, least = w, true, total
		}
	}
	return best, found
}
