package diff

import (
	"cmp"
	"maps"
	"slices"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/graph"
	"github.com/wsplan/wsplan/planner/internal/liveness"
)

func (r *Report) compareParams(was, is *side) {
	old, differs := map[string]string{}, map[string]bool{}
	for _, p := range was.Params {
		old[p.Name] = p.Value
	}
	for _, p := range is.Params {
		differs[p.Name] = old[p.Name] != p.Value
	}
	for _, p := range is.Params {
		if !differs[p.Name] {
			continue
		}
		derived := slices.ContainsFunc(p.From, func(from string) bool { return differs[from] })
		r.Params = append(r.Params, Param{Name: p.Name, Old: old[p.Name], New: p.Value, Derived: derived})
	}
	for _, p := range was.Params {
		if _, stays := differs[p.Name]; !stays {
			r.Params = append(r.Params, Param{Name: p.Name, Old: p.Value})
		}
	}
}

func (r *Report) locate(g *graph.Graph) {
	if g == nil {
		return
	}
	for i, p := range r.Params {
		pos := g.ParamPos(p.Name)
		r.Params[i].File, r.Params[i].Line = pos.File, pos.Line
	}
	for i, b := range r.Buffers {
		pos := g.BufferPos(b.Name)
		r.Buffers[i].File, r.Buffers[i].Line = pos.File, pos.Line
	}
}

// explainChange splits the change of one arena into rows that add up to it.
func (r *Report) explainChange(m req.Memory, was, is *side) {
	memory := &r.Memories[m]
	growth := is.peaks[m].Bytes - was.peaks[m].Bytes
	memory.Packing = memory.New - memory.Old - growth
	bytes := map[string]int64{}
	switch {
	case memory.OldPeak == memory.NewPeak || memory.OldPeak == "" || memory.NewPeak == "":
		is.eachShare(m, func(b *plan.Buffer, share, _ int64) { bytes[b.Name] += share })
		was.eachShare(m, func(b *plan.Buffer, share, _ int64) { bytes[b.Name] -= share })
	// Where the peak moves, only the higher of the two has buffers to blame.
	case growth >= 0:
		is.eachShare(m, func(b *plan.Buffer, share, size int64) { bytes[b.Name] = gainOver(was.buffers[b.Name], m, share, size) })
	default:
		was.eachShare(m, func(b *plan.Buffer, share, size int64) { bytes[b.Name] = -gainOver(is.buffers[b.Name], m, share, size) })
	}
	memory.Shift = growth
	for _, name := range slices.Sorted(maps.Keys(bytes)) {
		if bytes[name] != 0 {
			memory.Causes, memory.Shift = append(memory.Causes, Cause{name, bytes[name]}), memory.Shift-bytes[name]
		}
	}
	slices.SortStableFunc(memory.Causes, func(a, b Cause) int { return cmp.Compare(max(b.Bytes, -b.Bytes), max(a.Bytes, -a.Bytes)) })
	for i := range r.Buffers {
		b := &r.Buffers[i]
		if now := cmp.Or(is.buffers[b.Name], was.buffers[b.Name]); b.Memory == m && now.View == "" && now.Role != plan.External {
			b.OffPeak = bytes[b.Name] == 0
		}
	}
}

func (s *side) eachShare(m req.Memory, visit func(b *plan.Buffer, share, size int64)) {
	for _, share := range s.peaks[m].Shares {
		root := &s.models.At(m).Roots[share.Root]
		visit(&s.Buffers[root.Buffer], share.Bytes, root.Size)
	}
}

// gainOver returns how much of a root's share of a peak comes from its being
// larger than other, its namesake in the other plan.
func gainOver(other *plan.Buffer, m req.Memory, share, size int64) int64 {
	if other == nil || other.Memory != m || other.View != "" || other.Role == plan.External {
		return share
	}
	copies := (share-1)/size + 1
	return min(copies*(size-liveness.RoundUp(other.Size, other.Align)), share)
}
