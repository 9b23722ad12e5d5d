package planner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/arena/verify"
	"github.com/wsplan/wsplan/graph"
	"github.com/wsplan/wsplan/graph/diag"
	"github.com/wsplan/wsplan/planner/internal/text"
)

// StaleError reports a plan that does not describe its graph.
type StaleError struct {
	// Messages holds the first few differences, each at its place in the pipeline.
	Messages diag.List
}

func (e *StaleError) Error() string { return e.Messages.Error() }

const maxDifferences = 5

// Check returns nil if p describes g, is safe and is within budget. It does not
// search, so a plan that is right stays right for every later planner. The error
// is a [*StaleError], a [*BudgetError], or one of [verify.Plan].
func Check(g *graph.Graph, p *plan.Plan) error {
	if g == nil || p == nil {
		return errors.New("checking needs a graph and a plan")
	}
	if len(p.Plans) > 0 {
		return &StaleError{diag.List{{Text: "it is a merged plan, not this pipeline's own"}}}
	}
	c := comparison{graph: g, want: g.Outline(), got: p}
	c.settings()
	c.params()
	c.buffers()
	c.stages()
	if c.count == 0 {
		c.launchOrder()
	}
	if more := c.count - len(c.messages); more > 0 {
		c.messages.Add(diag.Pos{}, "and "+text.Count(more, "more difference"))
	}
	if c.count > 0 {
		return &StaleError{c.messages}
	}
	if err := verify.Plan(p); err != nil {
		return err
	}
	return checkBudget(g, p)
}

type comparison struct {
	graph     *graph.Graph
	want, got *plan.Plan
	messages  diag.List
	count     int
}

// differ shows only the first repetition of a line. Finding a line can take a search, so it soon stops looking.
func (c *comparison) differ(find func(string) diag.Pos, name, how string) {
	if c.count++; len(c.messages) >= maxDifferences || c.count > 20*maxDifferences {
		return
	}
	pos := find(name)
	repeats := func(m diag.Message) bool { return pos.Via != nil && m.Pos.String() == pos.String() }
	if !slices.ContainsFunc(c.messages, repeats) {
		c.messages.Add(pos, how)
	}
}

func nowhere(string) diag.Pos { return diag.Pos{} }

// mismatch says how one field differs, or returns "".
func mismatch[T comparable](field string, want, got T) string {
	if want == got {
		return ""
	}
	return fmt.Sprintf("has %s %s, but the plan has %s", field, text.Field(want), text.Field(got))
}

// otherItems is mismatch for lists in which the order does not count.
func otherItems[T comparable](field string, want, got []T) string {
	if sameSet(want, got) {
		return ""
	}
	show := func(items []T) string { return fmt.Sprint(items[:min(len(items), 20)]) }
	return cmp.Or(mismatch(field, show(want), show(got)), "has other "+field+" in the plan")
}

func (c *comparison) settings() {
	limit := func(bytes *int64) string {
		if bytes == nil {
			return ""
		}
		return fmt.Sprint(*bytes)
	}
	want, got := c.want, c.got
	budget := mismatch("the total budget", limit(want.Budget.Total), limit(got.Budget.Total))
	for _, m := range req.Memories() {
		budget = cmp.Or(budget, mismatch("the "+m.String()+" budget", limit(want.Budget.Of(m)), limit(got.Budget.Of(m))))
	}
	for _, setting := range [][2]string{
		{"name", mismatch("the name", want.Label(), got.Label())},
		{"frames", mismatch("frames", want.Frames, got.Frames)},
		{"order", mismatch("order", want.Order, got.Order)},
		{"sync", mismatch("sync", want.Sync, got.Sync)},
		{"budget", budget},
	} {
		if setting[1] != "" {
			c.differ(c.graph.SettingPos, setting[0], "the pipeline "+setting[1])
		}
	}
	if c.got.NoReuse {
		c.differ(nowhere, "", "the plan is a debugging plan, without reuse")
	}
}

// match pairs entries by name. Differs says how two differ, or returns "".
func match[T any](c *comparison, kind string, find func(string) diag.Pos, want, got []T, name func(*T) string, differs func(want, got *T) string) {
	left := make(map[string]*T, len(got))
	for i := range got {
		left[name(&got[i])] = &got[i]
	}
	for i := range want {
		n, how := name(&want[i]), "is not in the plan"
		if other := left[n]; other != nil {
			how = differs(&want[i], other)
		}
		if delete(left, n); how != "" {
			c.differ(find, n, fmt.Sprintf("%s %q %s", kind, n, how))
		}
	}
	for i := range got {
		if n := name(&got[i]); left[n] != nil {
			c.differ(nowhere, n, fmt.Sprintf("%s %q is in the plan, but not in the pipeline", kind, n))
		}
	}
}

func (c *comparison) params() {
	match(c, "param", c.graph.ParamPos, c.want.Params, c.got.Params, func(p *plan.Param) string { return p.Name }, func(want, got *plan.Param) string {
		if want.Value == got.Value {
			return ""
		}
		return fmt.Sprintf("is %s, but the plan has %s", want.Value, got.Value)
	})
}

func (c *comparison) buffers() {
	sameLayout := func(a, b plan.Layout) bool {
		return a.DType == b.DType && a.RowBytes == b.RowBytes && slices.Equal(a.Shape, b.Shape)
	}
	samePart := func(a, b plan.Part) bool {
		return a.Name == b.Name && a.Size == b.Size && a.Align == b.Align && a.Offset == b.Offset && sameLayout(a.Layout, b.Layout)
	}
	match(c, "buffer", c.graph.BufferPos, c.want.Buffers, c.got.Buffers, func(b *plan.Buffer) string { return b.Name }, func(want, got *plan.Buffer) string {
		switch {
		case want.Size != got.Size:
			return fmt.Sprintf("takes %d bytes, but the plan has %d", want.Size, got.Size)
		case !slices.Equal(want.Shape, got.Shape):
			return fmt.Sprintf("has shape %v, but the plan has %v", want.Shape, got.Shape)
		case !slices.EqualFunc(want.Parts, got.Parts, samePart):
			return "has other parts in the plan"
		}
		return cmp.Or(
			mismatch("memory", want.Memory, got.Memory),
			mismatch("dtype", want.DType, got.DType),
			mismatch("align", want.Align, got.Align),
			mismatch("padded rows of", want.RowBytes, got.RowBytes),
			mismatch("role", want.Role, got.Role),
			mismatch("clear", want.Clear, got.Clear),
			mismatch("the owner", want.WorkspaceOf, got.WorkspaceOf),
			mismatch("view", want.View, got.View),
			mismatch("offset", want.ViewOffset, got.ViewOffset))
	})
}

func (c *comparison) stages() {
	match(c, "stage", c.graph.StagePos, c.want.Stages, c.got.Stages, func(s *plan.Stage) string { return s.Name }, func(want, got *plan.Stage) string {
		return cmp.Or(
			mismatch("stream", want.Stream, got.Stream),
			otherItems("reads", want.Reads, got.Reads),
			otherItems("writes", want.Writes, got.Writes),
			otherItems("clears", want.Clears, got.Clears),
			otherItems("after", want.After, got.After),
			otherItems("inplace", want.InPlace, got.InPlace),
			mismatch("op", want.Op, got.Op))
	})
}

func sameSet[T comparable](a, b []T) bool {
	if slices.Equal(a, b) {
		return true
	}
	seen := map[T]int{}
	for side, list := range [][]T{a, b} {
		for _, item := range list {
			seen[item] |= 1 << side
		}
	}
	for _, sides := range seen {
		if sides != 3 {
			return false
		}
	}
	return true
}

// launchOrder needs only the order: the verifier proves that the waits hold it.
func (c *comparison) launchOrder() {
	position := make(map[string]int, len(c.got.Stages))
	for i, stage := range c.got.Stages {
		position[stage.Name] = i
	}
	for i, stage := range c.want.Stages {
		misplaced := c.want.Order == plan.Listed && position[stage.Name] != i
		for _, d := range c.graph.Dependencies(i) {
			misplaced = misplaced || d.Back == 0 && position[c.want.Stages[d.Stage].Name] > position[stage.Name]
		}
		if misplaced {
			c.differ(c.graph.StagePos, stage.Name, fmt.Sprintf("stage %q has another place in the plan's launch order", stage.Name))
			return
		}
	}
}
