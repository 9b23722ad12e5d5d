package planner

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/wsplan/wsplan/arena/plan"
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

func (c *comparison) settings() {
	for _, setting := range [][3]string{
		{"name", c.want.Label(), c.got.Label()},
		{"frames", fmt.Sprint(c.want.Frames), fmt.Sprint(c.got.Frames)},
		{"order", string(c.want.Order), string(c.got.Order)},
		{"sync", string(c.want.Sync), string(c.got.Sync)},
	} {
		if setting[1] != setting[2] {
			c.differ(nowhere, "", fmt.Sprintf("%s is %q, but the plan has %q", setting[0], setting[1], setting[2]))
		}
	}
	if !reflect.DeepEqual(c.want.Budget, c.got.Budget) {
		c.differ(func(string) diag.Pos { return c.graph.BudgetPos() }, "", "the budget is not the one in the plan")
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
		case want.Memory != got.Memory || want.Align != got.Align:
			return "has another memory or alignment in the plan"
		case want.Role != got.Role || want.Clear != got.Clear || want.WorkspaceOf != got.WorkspaceOf:
			return "has another role or clear in the plan"
		case want.View != got.View || want.ViewOffset != got.ViewOffset:
			return "is a view of other bytes in the plan"
		case !sameLayout(want.Layout, got.Layout) || !slices.EqualFunc(want.Parts, got.Parts, samePart):
			return "has another shape or other parts in the plan"
		}
		return ""
	})
}

func (c *comparison) stages() {
	match(c, "stage", c.graph.StagePos, c.want.Stages, c.got.Stages, func(s *plan.Stage) string { return s.Name }, func(want, got *plan.Stage) string {
		switch {
		case want.Stream != got.Stream:
			return fmt.Sprintf("is on stream %q, but the plan has %q", want.Stream, got.Stream)
		case !sameSet(want.Reads, got.Reads) || !sameSet(want.Writes, got.Writes) || !sameSet(want.Clears, got.Clears):
			return "uses other buffers in the plan"
		case !sameSet(want.After, got.After) || !sameSet(want.InPlace, got.InPlace) || want.Op != got.Op:
			return "has another after, inplace or op in the plan"
		}
		return ""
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
