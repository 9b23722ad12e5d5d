package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/arena/verify"
	"github.com/wsplan/wsplan/planner/internal/layout"
	"github.com/wsplan/wsplan/planner/internal/text"
)

// Options steer [Summary].
type Options struct {
	Markdown bool
	// Brief leaves out the offsets per stage.
	Brief bool
	// Cost is what keeping an earlier layout added to each arena, as planner.Replan returns it.
	Cost req.PerMemory[int64]
}

// Summary shows each arena against its bound and its budget, then the offsets per stage.
func Summary(p *plan.Plan, o Options) (string, error) {
	if err := verify.Plan(p); err != nil {
		return "", err
	}
	page := page{markdown: o.Markdown}
	if len(p.Plans) > 0 {
		summariseMerged(&page, p)
		return page.String(), nil
	}
	a := analyse(p)
	page.title(a.headline())
	page.table(a.arenaTable())
	page.lines(a.remarks(o.Cost))
	if !o.Brief {
		page.table(a.stageTable())
	}
	return page.String(), nil
}

// page is blocks of text or Markdown.
type page struct {
	markdown bool
	blocks   []string
}

func (p *page) String() string { return strings.Join(p.blocks, "\n") }

func (p *page) title(line string) {
	if p.markdown {
		line = "### " + text.Markdown(line)
	}
	p.blocks = append(p.blocks, line+"\n")
}

func (p *page) table(t text.Table) {
	if p.markdown {
		p.blocks = append(p.blocks, t.Markdown())
	} else {
		p.blocks = append(p.blocks, t.Text())
	}
}

// lines must each start with a word of ours, so that none opens a Markdown block.
func (p *page) lines(lines []string) {
	for i := 0; p.markdown && i < len(lines); i++ {
		lines[i] = "- " + text.Markdown(lines[i])
	}
	if len(lines) > 0 {
		p.blocks = append(p.blocks, strings.Join(lines, "\n")+"\n")
	}
}

func (a *analysis) headline() string {
	streams := map[string]bool{}
	for _, s := range a.Stages {
		streams[s.Stream] = true
	}
	_, onHost := streams[plan.HostStream]
	delete(streams, plan.HostStream)
	where := text.Count(len(streams), "stream")
	if onHost {
		where += " and the host"
	}
	return fmt.Sprintf("%s: %s on %s, %s in flight", text.Name(a.Label()), text.Count(len(a.Stages), "stage"), where, text.Count(a.Frames, "frame"))
}

func gap(arena *plan.Arena) string {
	if arena.Optimal || arena.LowerBound <= 0 {
		return map[bool]string{true: "optimal", false: "unknown"}[arena.Optimal]
	}
	return text.Plus(text.Percent(arena.Size-arena.LowerBound, arena.LowerBound))
}

func budgetLeft(limit *int64, used int64) string {
	switch {
	case limit == nil:
		return "-"
	case used > *limit:
		return fmt.Sprintf("%s OVER %s", req.FormatSize(used-*limit), req.FormatSize(*limit))
	}
	return fmt.Sprintf("%s of %s", req.FormatSize(*limit-used), req.FormatSize(*limit))
}

func (a *analysis) arenaTable() text.Table {
	table := text.Table{Align: "lrrrrrrl", Header: []string{"memory", "arena", "bytes", "bound", "gap", "without reuse", "budget left", "peak at"}}
	var arenas, externals int64
	for _, m := range req.Memories() {
		arena, external := a.Arenas.At(m), a.lives[m].External
		arenas, externals = arenas+arena.Size, externals+external
		peak := "-"
		if a.peaks[m].Stage >= 0 {
			peak = a.stageName(a.peaks[m].Stage)
		}
		if arena.Size > 0 || a.Budget.Of(m) != nil || m == req.Device {
			table.Add(m.String(), req.FormatSize(arena.Size), text.Commas(arena.Size), req.FormatSize(arena.LowerBound), gap(arena),
				req.FormatSize(layout.Separate(a.lives[m]).Arena.Size), budgetLeft(a.Budget.Of(m), arena.Size+external), peak)
		}
	}
	if a.Budget.Total != nil {
		table.Add("total", req.FormatSize(arenas), text.Commas(arenas), "", "", "", budgetLeft(a.Budget.Total, arenas+externals), "")
	}
	return table
}

func (a *analysis) remarks(cost req.PerMemory[int64]) (lines []string) {
	for _, m := range req.Memories() {
		if external := a.lives[m].External; external > 0 {
			lines = append(lines, fmt.Sprintf("Externals take %s of %s memory outside the arena, and count toward budgets.", req.FormatSize(external), m))
		}
		if extra := *cost.At(m); extra > 0 {
			lines = append(lines, fmt.Sprintf("Keeping the earlier layout costs %s bytes (%s) of %s memory; --repack starts afresh.",
				text.Commas(extra), text.Percent(extra, a.Arenas.At(m).Size-extra), m))
		}
	}
	switch {
	case a.NoReuse:
		lines = append(lines, "This is a debugging plan: nothing shares bytes, and budgets are not enforced.")
	case a.Order == plan.Auto && a.OrderProved:
		lines = append(lines, "The launch order is proved best.")
	case a.Order == plan.Auto:
		lines = append(lines, "The launch order is the best found, but not proved best.")
	}
	for _, s := range a.Stages {
		for _, w := range s.Waits {
			if w.Added == plan.SyncBudget {
				lines = append(lines, fmt.Sprintf("Added for the budget: %s waits %s%s.", text.Name(s.Name), text.Wait(w), savings(w)))
			}
		}
	}
	return lines
}

func savings(w plan.Wait) string {
	if w.Saves == 0 {
		return ""
	}
	return fmt.Sprintf(", which saves %s (%s bytes)", req.FormatSize(w.Saves), text.Commas(w.Saves))
}

func (a *analysis) stageTable() text.Table {
	table := text.Table{Align: "lllllrr", Header: []string{"stage", "stream", "use", "buffer", "memory", "offset", "bytes"}}
	for i := range a.Stages {
		a.addStage(&table, &a.Stages[i])
	}
	return table
}

func (a *analysis) addStage(table *text.Table, s *plan.Stage) {
	first := len(table.Rows)
	for _, w := range s.Waits {
		why := map[plan.Sync]string{plan.SyncReady: ", to reuse pinned workspace", plan.SyncBudget: ", for the budget"}[w.Added]
		table.Add("", "", "waits", text.Wait(w)+why)
	}
	use := func(verb string, b *plan.Buffer) {
		table.Add("", "", verb, text.Name(b.Name), b.Memory.String(), offsets(b), text.Commas(b.Size))
	}
	for _, name := range s.Reads {
		use("reads", a.byName[name])
	}
	for _, name := range s.Clears {
		if !slices.Contains(s.Writes, name) {
			use("clears", a.byName[name])
		}
	}
	for _, name := range s.Writes {
		switch b := a.byName[name]; {
		case slices.Contains(s.Clears, name):
			use("clears, writes", b)
		case b.InPlaceOf != "":
			use("writes in place", b)
		default:
			use("writes", b)
		}
	}
	for _, m := range req.Memories() {
		if b := a.byName[plan.WorkspaceName(s.Name, m)]; b != nil && b.WorkspaceOf != "" {
			use("workspace", b)
		}
	}
	if len(table.Rows) == first {
		table.Add("", "", "")
	}
	table.Rows[first][0], table.Rows[first][1] = text.Name(s.Name), text.Name(s.Stream)
}

// offsets writes one offset for each slot.
func offsets(b *plan.Buffer) string {
	if len(b.Offsets) == 0 {
		return "external"
	}
	slots := make([]string, len(b.Offsets))
	for i, offset := range b.Offsets {
		slots[i] = text.Commas(offset)
	}
	return strings.Join(slots, " / ")
}

func summariseMerged(page *page, p *plan.Plan) {
	var labels []string
	var own [3][]string
	var apart [3]int64
	for _, member := range p.Plans {
		labels = append(labels, text.Name(member.Label()))
		a := analyse(member)
		for m, peak := range a.peaks {
			own[m], apart[m] = append(own[m], req.FormatSize(peak.Bytes)), max(apart[m]+peak.Bytes, apart[m])
		}
	}
	page.title("One arena for " + text.List(labels, 8))
	table := text.Table{Align: "lrrrrrl", Header: []string{"memory", "arena", "bytes", "bound", "gap", "apart", "each plan's peak"}}
	for _, m := range req.Memories() {
		if arena := p.Arenas.At(m); arena.Size > 0 || m == req.Device {
			table.Add(m.String(), req.FormatSize(arena.Size), text.Commas(arena.Size), req.FormatSize(arena.LowerBound), gap(arena),
				req.FormatSize(apart[m]), text.List(own[m], 8))
		}
	}
	page.table(table)
}
