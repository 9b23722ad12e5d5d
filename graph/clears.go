package graph

import (
	"cmp"
	"fmt"
	"slices"
)

// addClears gives each cleared name to the first stage that writes through it or
// its views or, failing that, to the first that writes any of its bytes.
func (f *flow) addClears(names []int) bool {
	if !slices.ContainsFunc(names, func(name int) bool { return f.outline.Buffers[name].Clear }) {
		return true
	}
	var added []use
	through := f.firstWrites()
	for _, name := range names {
		cleared := &f.outline.Buffers[name]
		if !cleared.Clear {
			continue
		}
		from, to := f.bytesOf(name)
		at, direct := through[name]
		if !direct {
			at = slices.IndexFunc(f.uses, func(u use) bool {
				f.work++
				lo, hi := f.bytesOf(u.buffer)
				return u.kind == writes && (max(lo, from) < min(hi, to) || from == to)
			})
		}
		if f.work > maxFlowWork {
			return false
		}
		if at >= 0 {
			stage := &f.outline.Stages[f.uses[at].stage]
			stage.Clears = append(stage.Clears, cleared.Name)
			added = append(added, use{f.uses[at].stage, name, clears, 0})
		} else if d := f.declared[f.declared[name].root]; len(f.uses) > 0 && !d.excused {
			f.errorf(f.bufferPos[name], "%q is cleared as part of its first writer, but no stage writes it", cleared.Name)
			f.declared[d.root].excused = true
		}
	}
	if len(added) > 0 {
		f.uses = append(added, f.uses...)
		slices.SortStableFunc(f.uses, func(x, y use) int { return cmp.Compare(x.stage, y.stage) })
	}
	return true
}

// firstWrites returns, for each name, the first of the uses that writes it or a view of it at any depth.
func (f *flow) firstWrites() map[int]int {
	first := map[int]int{}
	for at, u := range f.uses {
		for name := u.buffer; u.kind == writes && name >= 0; name = f.declared[name].parent {
			if _, known := first[name]; known {
				break
			}
			first[name] = at
		}
	}
	return first
}

// checkClear warns of a clear that wipes another stage's result before anything has read it.
func (f *flow) checkClear(u use) {
	for _, s := range f.stretchesOf(u.buffer) {
		if s.writer >= 0 && s.writer != u.stage && len(s.readers) == 0 {
			f.warnings.Add(f.bufferPos[u.buffer], fmt.Sprintf("warning: clearing %q at stage %q wipes what stage %q wrote there",
				f.outline.Buffers[u.buffer].Name, f.spec.Stages[u.stage].Name, f.spec.Stages[s.writer].Name))
			return
		}
	}
}
