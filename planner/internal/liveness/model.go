// Package liveness says which buffers can be in use together, from what a
// schedule makes certain and never from their places in a list.
//
// A [Model] holds what does not depend on the schedule. [Model.Lives] adds the
// schedule, and gives the conflicts and the peak of one memory.
package liveness

import (
	"slices"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
)

// Model is the placed roots of one memory of a plan, and its in-place offers.
type Model struct {
	Roots  []Root // those that take bytes
	Offers []Offer
	Align  int64 // of the arena; 0 if the memory is unused
	// External is the bytes that count toward a budget without being placed.
	External int64
}

// Root is a buffer or workspace that owns bytes.
type Root struct {
	Buffer      int     // in the plan
	Size, Align int64   // Size is rounded up to Align
	Users       []int32 // the stages that use it or its views, ascending
	State       bool
	FromBegin   bool // in use as the frame begins
	ToEnd       bool // in use as the frame ends
	FromLaunch  bool // the CPU touches it, so a use starts at the launch
	ToLaunch    bool // only the CPU touches it, so a use ends with the launch

	cleared bool
}

// Offer is a stage's offer to write one root over another.
type Offer struct {
	plan.Offer
	Stage           int32
	OutRoot, InRoot int32
	// Declined says why no schedule allows it. The roots then mean nothing.
	Declined string
}

// Models reads an outline or a verified plan.
func Models(p *plan.Plan) (models req.PerMemory[Model]) {
	r := reader{plan: p, models: &models, places: make(map[string]place, len(p.Buffers))}
	models.Device.Roots = make([]Root, 0, len(p.Buffers))
	for i := range p.Buffers {
		if p.Buffers[i].View == "" {
			r.addRoot(i)
		}
	}
	for i := range p.Buffers {
		b := &p.Buffers[i]
		if b.View != "" {
			r.places[b.Name] = r.places[b.View]
		}
		if root := r.rootOf(b.Name); root != nil {
			root.ToEnd = root.ToEnd || b.Role == plan.Output
			root.cleared = root.cleared || b.Clear
		}
	}
	for i := range p.Stages {
		r.addUses(int32(i))
	}
	for i := range p.Stages {
		r.addOffers(int32(i))
	}
	return models
}

type reader struct {
	plan       *plan.Plan
	models     *req.PerMemory[Model]
	places     map[string]place
	workspaces map[string][]place // by stage
}

type place struct {
	memory req.Memory
	root   int32 // -1 for an external or an empty root
}

func (r *reader) root(at place) *Root {
	if at.root < 0 {
		return nil
	}
	return &r.models.At(at.memory).Roots[at.root]
}

func (r *reader) rootOf(name string) *Root { return r.root(r.places[name]) }

func (r *reader) addRoot(i int) {
	b := &r.plan.Buffers[i]
	model, align := r.models.At(b.Memory), max(b.Align, 1)
	r.places[b.Name] = place{b.Memory, -1}
	if b.Role == plan.External {
		model.External += b.Size
		return
	}
	if model.Align = max(model.Align, align); b.Size == 0 {
		return
	}
	at, scratch := place{b.Memory, int32(len(model.Roots))}, b.WorkspaceOf != ""
	r.places[b.Name] = at
	model.Roots = append(model.Roots, Root{
		Buffer: i, Size: RoundUp(b.Size, align), Align: align,
		State: b.Role == plan.State, FromBegin: b.Role == plan.Input,
		FromLaunch: b.Memory == req.Host || b.Memory == req.Pinned && scratch,
		ToLaunch:   b.Memory == req.Host && scratch,
	})
	if scratch {
		if r.workspaces == nil {
			r.workspaces = map[string][]place{}
		}
		r.workspaces[b.WorkspaceOf] = append(r.workspaces[b.WorkspaceOf], at)
	}
}

func (r *reader) addUses(stage int32) {
	s := &r.plan.Stages[stage]
	use := func(root *Root) {
		if root != nil && (len(root.Users) == 0 || root.Users[len(root.Users)-1] != stage) {
			root.Users = append(root.Users, stage)
		}
	}
	for _, names := range [...][]string{s.Clears, s.Reads, s.Writes} {
		for _, name := range names {
			use(r.rootOf(name))
		}
	}
	for _, at := range r.workspaces[s.Name] {
		use(r.root(at))
	}
}

func (r *reader) addOffers(stage int32) {
	s := &r.plan.Stages[stage]
	if len(s.InPlace) == 0 {
		return
	}
	mentions := map[place]int{}
	for _, name := range slices.Concat(s.Clears, s.Reads, s.Writes) {
		mentions[r.places[name]]++
	}
	for _, offer := range s.InPlace {
		in, out := r.places[offer.In], r.places[offer.Out]
		model := r.models.At(out.memory)
		model.Offers = append(model.Offers, Offer{offer, stage, out.root, in.root, r.objectTo(stage, in, out, mentions)})
		mentions[out]++ // a second offer for one result cannot be taken too
	}
}

func (r *reader) objectTo(stage int32, inAt, outAt place, mentions map[place]int) string {
	in, out := r.root(inAt), r.root(outAt)
	switch {
	case in == nil || out == nil || inAt.memory != outAt.memory:
		return "one of the two is empty, or outside the arena"
	case in.State || in.ToEnd:
		return "the input outlives the stage, as state or an output"
	case out.State || out.FromBegin:
		return "the result is in use before the stage, as state or an input"
	case out.cleared:
		return "the result is cleared, which would wipe the input"
	case out.Users[0] != stage:
		return "an earlier stage already uses the result"
	case mentions[inAt] > 1:
		return "the stage also writes the input, or uses it under another name"
	case mentions[outAt] > 1:
		return "the stage also reads the result, or uses it under another name"
	}
	return ""
}

// RoundUp rounds size up to a power of two, or not at all for 0. It cannot
// overflow: the graph and the verifier both hold the sum of all sizes to 63 bits.
func RoundUp(size, align int64) int64 {
	mask := max(align, 1) - 1
	return (size + mask) &^ mask
}
