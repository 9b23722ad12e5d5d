package verify

import (
	"slices"
	"strconv"

	"github.com/wsplan/wsplan/arena/plan"
)

// maxDataWork bounds the stretches of views that are compared with uses.
const maxDataWork = 1 << 27

// checkDataOrder proves that every After holds, that uses of the same bytes of
// one root, one of them a write, cannot overlap in time, and that nothing is
// read before it is written.
func (t *timeline) checkDataOrder() error {
	for i, s := range t.stages {
		for _, before := range s.after {
			if int(t.atStart(i)[t.stages[before].stream]) < before {
				first, second := t.Stages[before].Name, t.Stages[i].Name
				return unsafe(first, second, "stage %q must come after %q, but no wait ensures it", second, first)
			}
		}
	}
	work := 0
	for _, r := range t.roots {
		if r.WorkspaceOf == "" {
			if err := t.checkUses(r, &work); err != nil {
				return err
			}
		}
	}
	return nil
}

// span returns the bytes of its root that a use touches. An empty root counts
// as one byte, so that it orders its stages as it would at any other size.
func (u use) span(r *root) (from, to int64) {
	if r.Size == 0 {
		return 0, 1
	}
	return u.named.ViewOffset, u.named.ViewOffset + u.named.Size
}

// checkUses sweeps forwards, holding each use to the last writers of its bytes,
// and backwards, holding it to the next. The rest follows by transitivity.
func (t *timeline) checkUses(r *root, work *int) error {
	edges := make([]int64, 0, 2*len(r.uses))
	for _, u := range r.uses {
		from, to := u.span(r)
		edges = append(edges, from, to)
	}
	// The one copy of state or an external is also handed from frame to frame.
	count := len(r.uses)
	total := count
	if r.Role == plan.State || r.Role == plan.External {
		total *= 2
		if writer := slices.IndexFunc(r.uses, func(u use) bool { return u.kind == writes }); writer >= 0 && r.toFrameEnd && t.Frames > 1 {
			name := t.Stages[r.uses[writer].stage].Name
			return unsafe(name, r.Name, "stage %q may write %q while an earlier frame's output, a view of it, is not yet taken", name, r.Name)
		}
	}
	mustBeWritten := (r.Role == plan.Temp || r.Role == plan.Output) && r.Size > 0
	writers := newCanvas(edges)
	for _, forwards := range []bool{true, false} {
		writers.wipe()
		for n := range total {
			if !forwards {
				n = total - 1 - n
			}
			u := r.uses[n%count]
			from, to := u.span(r)
			colour, written := n, false
			if u.kind == reads {
				colour = blank
			}
			err := writers.sweep(from, to, colour, func(writer int) error {
				written = true
				return t.checkPair(r, min(writer, n), max(writer, n))
			})
			if err != nil {
				return err
			}
			if name := t.Stages[u.stage].Name; forwards && mustBeWritten && u.kind == reads && from < to && !written {
				return unsafe(name, u.named.Name, "stage %q reads %q before any stage writes it", name, u.named.Name)
			}
			if *work+writers.visited > maxDataWork {
				return malformed("%q has too many views and uses to verify", r.Name)
			}
		}
	}
	*work += writers.visited
	return nil
}

func (t *timeline) checkPair(r *root, earlier, later int) error {
	count := len(r.uses)
	a, b, apart := r.uses[earlier%count], r.uses[later%count], later/count-earlier/count
	if a.stage == b.stage && apart == 0 || t.ordered(r, a.stage, r, b.stage, apart) {
		return nil
	}
	first, second := t.Stages[a.stage].Name, t.Stages[b.stage].Name
	return unsafe(first, second, "stage %q %s %q and stage %q %s %q%s, but no wait orders them",
		first, a.kind, a.named.Name, second, b.kind, b.named.Name, framesApart(apart))
}

// checkInPlace proves each claim that one root may start at another's address.
func (t *timeline) checkInPlace() error {
	for _, out := range t.roots {
		if out.InPlaceOf == "" {
			continue
		}
		in := t.rootOf[out.InPlaceOf]
		if in == nil || in.Name != out.InPlaceOf || in == out {
			return malformed("%q is in place of %q, which is no other root buffer", out.Name, out.InPlaceOf)
		}
		if why := t.objectToInPlace(in, out); why != "" {
			return unsafe(in.Name, out.Name, "%q cannot be written over %q: %s", out.Name, in.Name, why)
		}
	}
	return nil
}

func (t *timeline) objectToInPlace(in, out *root) string {
	switch {
	case in.Memory != out.Memory || !slices.Equal(in.Offsets, out.Offsets):
		return "they do not start at the same address"
	case in.toFrameEnd || in.Role != plan.Temp && in.Role != plan.Input:
		return "that one outlives the stage"
	case len(out.uses) == 0 || out.Role != plan.Temp && out.Role != plan.Output:
		return "it is not a temp or output that a stage writes"
	}
	first := out.uses[0]
	if first.kind != writes || len(out.uses) > 1 && out.uses[1].stage == first.stage {
		return "its first stage does more with it than write it"
	}
	var read *plan.Buffer
	for _, u := range in.uses {
		switch {
		case u.stage != first.stage:
			if !t.ordered(in, u.stage, out, first.stage, 0) {
				return "stage " + strconv.Quote(t.Stages[u.stage].Name) + " may still use it when " + strconv.Quote(t.Stages[first.stage].Name) + " writes"
			}
		case read != nil || u.kind != reads:
			return "the stage does more with that one than read it under one name"
		default:
			read = u.named
		}
	}
	if read == nil || read.Size != in.Size || first.named.Size != out.Size ||
		!slices.Contains(t.Stages[first.stage].InPlace, plan.Offer{Out: first.named.Name, In: read.Name}) {
		return "its first stage makes no such offer for the whole of both"
	}
	return ""
}
