package exercise

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/arena/verify"
)

// A drafter makes random plans that owe nothing to the planner. It starts from one that shares
// nothing and waits for everything, and keeps each random change that the verifier accepts.
type drafter struct {
	*rand.Rand
	*plan.Plan
}

func randomPlan(seed uint64, name, profile string) *plan.Plan {
	d := drafter{rand.New(rand.NewPCG(seed, 2)), &plan.Plan{Format: plan.Format, Name: name, Profile: profile}}
	d.Frames = 1 + d.IntN(4)
	for i := range 2 + d.IntN(6) {
		d.addBuffer(fmt.Sprint("b", i))
	}
	written := map[string]bool{}
	for i := range 2 + d.IntN(6) {
		d.addStage(fmt.Sprint("s", i), written)
	}
	if d.IntN(4) == 0 {
		d.addInPlaceWrite()
	}
	d.Stages[0].Waits = []plan.Wait{{For: d.Stages[len(d.Stages)-1].Name, By: plan.ByHost, Back: 1}}
	for range 60 {
		if changed := d.change(); verify.Plan(changed) == nil {
			d.Plan = changed
		}
	}
	return d.Plan
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func (d drafter) place(b plan.Buffer) {
	b.Size, b.Align = pick[int64](d.Rand, 0, 1, 13, 64, 100, 256, 777), pick[int64](d.Rand, 1, 4, 64)
	slots := map[plan.Role]int{plan.Temp: d.Frames, plan.Input: d.Frames, plan.Output: d.Frames, plan.State: 1}[b.Role]
	for a := d.Arenas.At(b.Memory); len(b.Offsets) < slots; a.Size += 1024 {
		a.Align, b.Offsets = 64, append(b.Offsets, a.Size)
	}
	d.Buffers = append(d.Buffers, b)
}

func (d drafter) addBuffer(name string) {
	d.place(plan.Buffer{
		Name: name, Memory: pick(d.Rand, req.Device, req.Device, req.Pinned, req.Host),
		Role: pick(d.Rand, plan.Temp, plan.Temp, plan.Temp, plan.Input, plan.Output, plan.State, plan.External),
	})
	root := &d.Buffers[len(d.Buffers)-1]
	root.Clear = root.Role == plan.State && d.IntN(2) == 0
	for i := range pick(d.Rand, 0, 0, 1, 2) {
		view := plan.Buffer{
			Name: fmt.Sprint(name, "v", i), Memory: root.Memory, View: name,
			ViewOffset: d.Int64N(root.Size + 1), Role: pick(d.Rand, plan.Temp, plan.Temp, plan.Output),
		}
		if d.Frames > 1 && (root.Role == plan.State || root.Role == plan.External) {
			view.Role = plan.Temp
		}
		view.Size = d.Int64N(root.Size - view.ViewOffset + 1)
		d.Buffers = append(d.Buffers, view)
	}
	placeViews(d.Plan)
}

func (d drafter) addStage(name string, written map[string]bool) {
	s := plan.Stage{Name: name, Stream: pick(d.Rand, "main", "main", "copy", "aux", plan.HostStream)}
	if len(d.Stages) > 0 {
		s.Waits = []plan.Wait{{For: d.Stages[len(d.Stages)-1].Name, By: plan.ByHost}}
	}
	for i := range d.Buffers {
		b := &d.Buffers[i]
		if b.WorkspaceOf != "" || b.Memory == req.Device && s.Stream == plan.HostStream {
			continue
		}
		role := rootOf(d.Plan, b).Role
		scratch := role == plan.Temp || role == plan.Output
		if d.IntN(3) == 0 && (!scratch || written[b.Name]) {
			s.Reads = append(s.Reads, b.Name)
		}
		if d.IntN(4) == 0 {
			if scratch && !written[b.Name] && d.IntN(4) == 0 {
				b.Clear, s.Clears = true, append(s.Clears, b.Name)
			}
			s.Writes, written[b.Name] = append(s.Writes, b.Name), true
		}
	}
	for _, out := range s.Writes {
		for _, in := range s.Reads {
			s.InPlace = append(s.InPlace, plan.Offer{Out: out, In: in})
		}
	}
	for _, m := range req.Memories() {
		if d.IntN(3) == 0 && (m != req.Device || s.Stream != plan.HostStream) {
			d.place(plan.Buffer{Name: plan.WorkspaceName(name, m), WorkspaceOf: name, Memory: m})
		}
	}
	d.Stages = append(d.Stages, s)
}

// addInPlaceWrite adds what change almost never hits upon.
func (d drafter) addInPlaceWrite() {
	d.place(plan.Buffer{Name: "in", Memory: pick(d.Rand, req.Device, req.Pinned), Role: plan.Temp})
	out := d.Buffers[len(d.Buffers)-1]
	out.Name, out.InPlaceOf, out.Offsets = "out", "in", slices.Clone(out.Offsets)
	d.Buffers = append(d.Buffers, out)
	for _, s := range []plan.Stage{
		{Name: "make", Writes: []string{"in"}},
		{Name: "change", Reads: []string{"in"}, Writes: []string{"out"}, InPlace: []plan.Offer{{Out: "out", In: "in"}}},
		{Name: "use", Reads: []string{"out"}},
	} {
		s.Stream, s.Waits = pick(d.Rand, "main", "aux"), []plan.Wait{{For: d.Stages[len(d.Stages)-1].Name, By: plan.ByHost}}
		d.Stages = append(d.Stages, s)
	}
}

// change returns a copy of the plan with a weaker wait or with more sharing.
func (d drafter) change() *plan.Plan {
	p := clonePlan(d.Plan)
	s := &p.Stages[d.IntN(len(p.Stages))]
	a, b := &p.Buffers[d.IntN(len(p.Buffers))], &p.Buffers[d.IntN(len(p.Buffers))]
	switch kind := d.IntN(8); {
	case kind == 0:
		s.Waits = nil
	case kind <= 2:
		s.Waits = []plan.Wait{{For: pick(d.Rand, p.Stages...).Name, By: pick(d.Rand, plan.ByStream, plan.ByHost), Back: d.IntN(p.Frames + 1)}}
	case kind == 3 && len(s.Waits) > 0:
		s.Waits[0].By = plan.ByStream
	case len(a.Offsets) == 0 || len(b.Offsets) == 0 || a.Memory != b.Memory:
	case kind == 4:
		a.Offsets = a.Offsets[:1]
	case kind == 5:
		a.Offsets[d.IntN(len(a.Offsets))] = pick(d.Rand, b.Offsets...)
	case kind == 6:
		a.Offsets = slices.Clone(b.Offsets)
	default:
		a.Offsets, a.InPlaceOf = slices.Clone(b.Offsets), b.Name
	}
	placeViews(p)
	return p
}

func clonePlan(p *plan.Plan) *plan.Plan {
	clone := *p
	clone.Stages, clone.Buffers = slices.Clone(p.Stages), slices.Clone(p.Buffers)
	for i := range clone.Stages {
		clone.Stages[i].Waits = slices.Clone(clone.Stages[i].Waits)
	}
	for i := range clone.Buffers {
		clone.Buffers[i].Offsets = slices.Clone(clone.Buffers[i].Offsets)
	}
	return &clone
}

func bufferNamed(p *plan.Plan, name string) *plan.Buffer {
	return &p.Buffers[slices.IndexFunc(p.Buffers, func(b plan.Buffer) bool { return b.Name == name })]
}

func rootOf(p *plan.Plan, b *plan.Buffer) *plan.Buffer {
	if b.View == "" {
		return b
	}
	return bufferNamed(p, b.View)
}

func placeViews(p *plan.Plan) {
	for i := range p.Buffers {
		if view := &p.Buffers[i]; view.View != "" {
			view.Offsets = nil
			for _, offset := range rootOf(p, view).Offsets {
				view.Offsets = append(view.Offsets, offset+view.ViewOffset)
			}
		}
	}
}
