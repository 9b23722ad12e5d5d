package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/graph"
	"github.com/wsplan/wsplan/graph/diag"
	"github.com/wsplan/wsplan/planner/internal/liveness"
	"github.com/wsplan/wsplan/planner/internal/schedule"
)

// BudgetError reports a safe plan that needs more than its budget.
type BudgetError struct {
	// Plan is the plan at fault. Under `sync: budget` it is the smallest that waits can reach.
	Plan *plan.Plan
	// Messages has one entry for each limit that is passed.
	Messages diag.List
}

func (e *BudgetError) Error() string { return e.Messages.Error() }

// shortfall is one limit that is passed.
type shortfall struct {
	name        string
	memory      req.Memory // for the total, the largest
	need, limit int64
}

func shortfalls(budget plan.Budget, models *req.PerMemory[liveness.Model], arenas sizes) (passed []shortfall) {
	largest := req.Memory(slices.Index(arenas[:], slices.Max(arenas[:])))
	for _, m := range req.Memories() {
		arenas[m] += models.At(m).External
		if limit := budget.Of(m); limit != nil && arenas[m] > *limit {
			passed = append(passed, shortfall{m.String(), m, arenas[m], *limit})
		}
	}
	if budget.Total != nil && arenas.total() > *budget.Total {
		passed = append(passed, shortfall{"total", largest, arenas.total(), *budget.Total})
	}
	return passed
}

// excess is 0 for arenas that fit the budget, and grows with how far they are from it.
func (s *search) excess(arenas sizes) (bytes int64) {
	for _, passed := range shortfalls(s.outline.Budget, &s.models, arenas) {
		if over := passed.need - passed.limit; passed.name == "total" {
			bytes = max(bytes, over)
		} else {
			bytes += over
		}
	}
	return bytes
}

// checkBudget holds a verified plan of g to g's budget.
func checkBudget(g *graph.Graph, p *plan.Plan) error {
	if p.Budget == (plan.Budget{}) {
		return nil
	}
	models := liveness.Models(p)
	var messages diag.List
	for _, passed := range shortfalls(p.Budget, &models, sizes{p.Arenas.Device.Size, p.Arenas.Pinned.Size, p.Arenas.Host.Size}) {
		text := fmt.Sprintf("%s is over its %s budget by %s: it needs %s of %s", p.Label(), passed.name,
			exactly(passed.need-passed.limit), exactly(passed.need), exactly(passed.limit))
		if p.Sync == plan.SyncBudget {
			text += ", which is the smallest that added waits reach"
		}
		model := models.At(passed.memory)
		var notes []diag.Note
		if peak := model.Lives(schedule.Of(p)).Peak(); peak.Stage >= 0 {
			stage := p.Stages[peak.Stage].Name
			var largest []string
			for _, share := range peak.Shares[:min(len(peak.Shares), 3)] {
				largest = append(largest, fmt.Sprintf("%q %s", p.Buffers[model.Roots[share.Root].Buffer].Name, req.FormatSize(share.Bytes)))
			}
			text += fmt.Sprintf("; the %s peak is at stage %q", passed.memory, stage)
			notes = append(notes, diag.Note{Pos: g.StagePos(stage), Text: "largest there: " + strings.Join(largest, ", ")})
		}
		if model.External > 0 {
			notes = append(notes, diag.Note{Text: fmt.Sprintf("%s of it is external", req.FormatSize(model.External))})
		}
		messages.Add(g.SettingPos("budget"), text, notes...)
	}
	if len(messages) > 0 {
		return &BudgetError{p, messages}
	}
	return nil
}

// exactly adds the bytes to a size that has been rounded.
func exactly(bytes int64) string {
	text := req.FormatSize(bytes)
	if strings.Contains(text, ".") {
		text += fmt.Sprintf(" (%d bytes)", bytes)
	}
	return text
}
