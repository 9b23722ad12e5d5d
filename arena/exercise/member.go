package exercise

import (
	"context"
	"slices"

	"github.com/wsplan/wsplan/arena"
	"github.com/wsplan/wsplan/arena/executor"
	"github.com/wsplan/wsplan/arena/internal/core"
	"github.com/wsplan/wsplan/arena/internal/guard"
	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/cuda"
)

// A member is one plan of a trial, with its names resolved.
type member struct {
	*trial
	arena    *core.Arena
	executor *executor.Executor
	roots    []*root
	ranges   map[string]use // every buffer, view and workspace

	inputs, outputs []use
}

// A root is memory, and what it should hold.
type root struct {
	*plan.Buffer
	slots    []cuda.Block
	skipped  skipped
	contents []*contents // by frame in flight; one for state and externals
	edges    []int64     // for an external: where its views start and end
	over     *root       // the root that this one is written in place of
}

func (r *root) outlivesFrames() bool { return r.Role == plan.State || r.Role == plan.External }

func (r *root) expected(frame int) *contents { return r.contents[frame%len(r.contents)] }

// touch calls f for each piece of a stroke that is not skipped, with the piece's offset in the root.
func (r *root) touch(frame int, s stroke, f func(piece cuda.Block, offset int64) error) error {
	var base int64
	if len(r.Offsets) > 0 {
		base = r.Offsets[frame%len(r.Offsets)]
	}
	for part := range r.skipped.around(s, base) {
		piece, err := r.slots[frame%len(r.slots)].Sub(int(part.from), int(part.to-part.from))
		if err == nil {
			err = f(piece, part.from)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A use is the bytes of a root that a stage, or the caller, touches under one name.
type use struct {
	root     *root
	from, to int64
	named    *plan.Buffer
	site     int // its index in trial.sites
}

// standInBytes stand for each stretch of an external between the edges of its views. An external
// may be far larger than the arena, and only the order of its uses is the plan's concern.
const standInBytes = 64

func (r *root) standIn(offset int64) int64 {
	i, _ := slices.BinarySearch(r.edges, offset)
	return int64(i) * standInBytes
}

func (t *trial) newMember(a *core.Arena) (*member, error) {
	p := a.Plan()
	m := &member{trial: t, arena: a, ranges: make(map[string]use, len(p.Buffers))}
	roots := map[string]*root{}
	for i := range p.Buffers {
		if b := &p.Buffers[i]; b.View == "" {
			roots[b.Name] = m.newRoot(b)
		}
	}
	for _, b := range p.Buffers {
		r := roots[a.Buffer(b.Name).Root.Name]
		if r.Role == plan.External {
			r.edges = append(r.edges, b.ViewOffset, b.ViewOffset+b.Size)
		}
	}
	for _, r := range m.roots {
		r.over = roots[r.InPlaceOf]
		if err := t.allocateStandIn(r); err != nil {
			return nil, err
		}
	}
	for i := range p.Buffers {
		b := &p.Buffers[i]
		u := use{root: roots[a.Buffer(b.Name).Root.Name], from: b.ViewOffset, to: b.ViewOffset + b.Size, named: b}
		if u.root.Role == plan.External {
			u.from, u.to = u.root.standIn(u.from), u.root.standIn(u.to)
		}
		m.ranges[b.Name] = u
		switch b.Role {
		case plan.Input:
			m.inputs = append(m.inputs, m.uses("", b.Name)...)
		case plan.Output:
			m.outputs = append(m.outputs, m.uses("", b.Name)...)
		}
	}
	stages := make(map[string]executor.Func, len(p.Stages))
	for i := range p.Stages {
		stages[p.Stages[i].Name] = m.newStage(&p.Stages[i]).run
	}
	var err error
	m.executor, err = executor.New((*arena.Arena)(a), stages)
	return m, err
}

func (m *member) newRoot(b *plan.Buffer) *root {
	r := &root{Buffer: b, slots: m.arena.Buffer(b.Name).Slots, contents: []*contents{{}}}
	if b.Role != plan.External {
		r.skipped = *m.skipped.At(b.Memory)
	}
	if b.Role == plan.State {
		key := guard.CopyOf(m.arena.Plan(), b)
		if m.state[key] == nil {
			m.state[key] = r.contents[0]
		}
		r.contents[0] = m.state[key]
	}
	for !r.outlivesFrames() && len(r.contents) < m.arena.Plan().Frames {
		r.contents = append(r.contents, new(contents))
	}
	m.roots = append(m.roots, r)
	return r
}

// uses resolves the names that exist and are not empty.
func (m *member) uses(stage string, names ...string) (uses []use) {
	for _, name := range names {
		if u := m.ranges[name]; u.from < u.to {
			u.site = len(m.sites)
			m.sites = append(m.sites, site{m, stage, u})
			uses = append(uses, u)
		}
	}
	return uses
}

// fill begins a frame.
func (m *member) fill(frame int) error {
	for _, r := range m.roots {
		if c := r.expected(frame); !r.outlivesFrames() {
			*c = (*c)[:0]
		}
	}
	return m.asCaller(m.inputs, func(by toucher, u use) error { return m.write(by, frame, u) })
}

// take ends a frame.
func (m *member) take(frame int) error {
	if err := m.asCaller(m.outputs, func(by toucher, u use) error { return m.check(by, frame, u) }); err != nil {
		return err
	}
	m.result.Frames++
	return m.deviceFailure()
}

// A stage is the stand-in for one of the plan's stages.
type stage struct {
	*member
	clears []use
	// What the CPU touches at launch, and what the stream touches from start to done.
	atLaunch, onStream work
}

type work struct{ reads, writes []use }

func (m *member) newStage(s *plan.Stage) *stage {
	st := &stage{member: m, clears: m.uses(s.Name, s.Clears...)}
	onHost := s.Stream == plan.HostStream
	for _, u := range slices.Concat(st.clears, m.uses(s.Name, s.Reads...)) {
		if onHost || u.root.Memory == req.Host {
			st.atLaunch.reads = append(st.atLaunch.reads, u)
		}
		st.onStream.reads = append(st.onStream.reads, u)
	}
	for _, u := range m.uses(s.Name, s.Writes...) {
		if onHost || u.root.Memory == req.Host {
			st.atLaunch.writes = append(st.atLaunch.writes, u)
		}
		st.onStream.writes = append(st.onStream.writes, u)
	}
	for _, memory := range req.Memories() {
		if m.arena.Workspace(s.Name, memory) == nil {
			continue
		}
		workspace := m.uses(s.Name, plan.WorkspaceName(s.Name, memory))
		if memory != req.Device {
			st.atLaunch.writes = append(st.atLaunch.writes, workspace...)
		}
		if memory != req.Host {
			st.onStream.reads = append(st.onStream.reads, workspace...)
			st.onStream.writes = append(st.onStream.writes, workspace...)
		}
	}
	return st
}

func (st *stage) run(_ context.Context, s executor.Stage) error {
	st.result.Stages++
	for _, u := range st.clears {
		u.root.expected(s.Frame).paint(stroke{u.from, u.to, 0})
	}
	if err := st.perform(cpu{st.trial}, s.Frame, st.atLaunch); err != nil || s.Stream == nil {
		return err
	}
	return st.perform(gpu{st.trial, s.Stream}, s.Frame, st.onStream)
}

func (st *stage) perform(by toucher, frame int, w work) error {
	if err := by.dawdle(); err != nil {
		return err
	}
	if err := st.checkAll(by, frame, w.reads); err != nil {
		return err
	}
	for _, u := range w.writes {
		if over := u.root.over; over != nil {
			*over.expected(frame) = (*over.expected(frame))[:0]
		}
		if err := st.write(by, frame, u); err != nil {
			return err
		}
	}
	if err := by.dawdle(); err != nil {
		return err
	}
	if err := st.checkAll(by, frame, w.reads); err != nil {
		return err
	}
	return st.checkAll(by, frame, w.writes)
}

func (st *stage) checkAll(by toucher, frame int, uses []use) error {
	for _, u := range uses {
		if err := st.check(by, frame, u); err != nil {
			return err
		}
	}
	return nil
}
