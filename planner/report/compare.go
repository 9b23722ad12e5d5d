package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/planner/internal/text"
)

// change says how something differs from the base. It is empty for no change.
type change string

const (
	added   change = "new"
	resized change = "resized" // and perhaps moved too
	moved   change = "moved"
	removed change = "removed"
)

// compare pairs members by label. Two single plans are a pair whatever they are called.
func (s *scene) compare(base *plan.Plan) {
	left := slices.Clone(base.Members())
	for _, sheet := range s.Sheets {
		at := slices.IndexFunc(left, func(p *plan.Plan) bool {
			return p.Label() == sheet.plan.Label() || len(s.Sheets)+len(base.Members()) == 2
		})
		old := &plan.Plan{Frames: sheet.plan.Frames, Arenas: base.Arenas}
		if at >= 0 {
			old = left[at]
			left = slices.Delete(left, at, at+1)
		}
		sheet.compare(newSheet(old, 0))
	}
	var gone []string
	for _, p := range left {
		gone = append(gone, visible(p.Label()))
	}
	s.Sheets[0].noteList("Plans removed", gone)
}

func (s *sheet) compare(old *sheet) {
	s.Compared = true
	s.compareSettings(old.plan)
	s.compareBuffers(old)
	s.noteBuffers()
	s.compareStages(old)
	s.compareWaits(old)
	for m := range s.Memories {
		is, was := &s.Memories[m], &old.Memories[m]
		if is.wasSize = &was.Size; is.Roots == 0 || was.Roots == 0 {
			continue
		}
		// A stage that the base lacks repeats the column before it.
		is.WasHeld = []int64{was.Held[0]}
		for i, st := range s.plan.Stages {
			bytes := is.WasHeld[i]
			if at, known := old.stageAt[st.Name]; known {
				bytes = was.Held[at+1]
			}
			is.WasHeld = append(is.WasHeld, bytes)
		}
		if is.WasHeld = append(is.WasHeld, was.Held[len(was.Held)-1]); slices.Equal(is.WasHeld, is.Held) {
			is.WasHeld = nil
		}
	}
}

func (s *sheet) noteList(title string, items []string) {
	if len(items) > 0 {
		s.Notes = append(s.Notes, note{Text: title + ": " + text.List(items, 4)})
	}
}

// compareSettings names the params that changed, but not those that only follow others.
func (s *sheet) compareSettings(old *plan.Plan) {
	was, differs := map[string]string{}, map[string]bool{}
	for _, param := range old.Params {
		was[param.Name] = param.Value
	}
	for _, param := range s.plan.Params {
		value, known := was[param.Name]
		differs[param.Name] = known && value != param.Value
	}
	var changed []string
	if old.Frames != s.plan.Frames {
		changed = append(changed, fmt.Sprintf("frames %d → %d", old.Frames, s.plan.Frames))
	}
	for _, param := range s.plan.Params {
		if differs[param.Name] && !slices.ContainsFunc(param.From, func(name string) bool { return differs[name] }) {
			changed = append(changed, fmt.Sprintf("%s %s → %s", visible(param.Name), visible(text.Value(was[param.Name])), visible(text.Value(param.Value))))
		}
	}
	s.noteList("Changed", changed)
}

func (s *sheet) compareStages(old *sheet) {
	var fresh, gone, restreamed []string
	var order []int
	for i, st := range s.plan.Stages {
		at, known := old.stageAt[st.Name]
		if !known {
			s.Stages[i].Change, fresh = added, append(fresh, s.Stages[i].Name)
			continue
		}
		if order = append(order, at); old.plan.Stages[at].Stream != st.Stream {
			s.Stages[i].Change, restreamed = moved, append(restreamed, s.Stages[i].Name)
		}
	}
	for i, st := range old.plan.Stages {
		if _, kept := s.stageAt[st.Name]; !kept {
			gone = append(gone, old.Stages[i].Name)
		}
	}
	s.noteList("New stages", fresh)
	s.noteList("Stages removed", gone)
	s.noteList("On another stream", restreamed)
	if !slices.IsSorted(order) {
		s.Notes = append(s.Notes, note{Text: "The launch order changed"})
	}
}

func (s *sheet) compareWaits(old *sheet) {
	missing := func(of, from *sheet) (texts []string) {
		for i, w := range of.Waits {
			at, known := from.stageAt[of.plan.Stages[w.Stage].Name]
			if !known || !slices.ContainsFunc(from.plan.Stages[at].Waits, func(other plan.Wait) bool {
				return other.For == of.plan.Stages[w.For].Name && other.Back == w.Back && (other.By == plan.ByHost) == w.ByHost
			}) {
				of.Waits[i].Change = added
				texts = append(texts, of.Stages[w.Stage].Name+" for "+of.Stages[w.For].Name)
			}
		}
		return texts
	}
	s.noteList("New waits", missing(s, old))
	s.noteList("Waits removed", missing(old, s))
}

func (s *sheet) compareBuffers(old *sheet) {
	oldAt, relocate := indexBuffers(old.plan), s.relocator(old)
	for i := range s.plan.Buffers {
		b, declared := &s.Buffers[i], &s.plan.Buffers[i]
		at, known := oldAt[declared.Name]
		delete(oldAt, declared.Name)
		if !known {
			b.Change = added
			continue
		}
		was, wasDeclared := old.Buffers[at].place, &old.plan.Buffers[at]
		// A view that only follows its root has not moved.
		follows := declared.View != "" && declared.View == wasDeclared.View && declared.ViewOffset == wasDeclared.ViewOffset
		switch {
		case was.Size != b.Size:
			b.Change, b.Was = resized, new(relocate(was))
		case !follows && (was.Memory != b.Memory || !slices.Equal(was.Offsets, b.Offsets)):
			b.Change, b.Was = moved, new(relocate(was))
		}
	}
	for i, b := range old.Buffers {
		if _, gone := oldAt[old.plan.Buffers[i].Name]; gone {
			s.Buffers = append(s.Buffers, buffer{Name: b.Name, Kind: b.Kind, place: relocate(b.place), Layout: b.Layout, Change: removed})
		}
	}
}

// noteBuffers names the buffers whose bytes changed, the largest change first.
func (s *sheet) noteBuffers() {
	growth := func(b buffer) int64 {
		switch b.Change {
		case added:
			return int64(b.Size)
		case removed:
			return -int64(b.Size)
		case resized:
			return int64(b.Size - b.Was.Size)
		}
		return 0
	}
	changed := slices.DeleteFunc(slices.Clone(s.Buffers), func(b buffer) bool { return growth(b) == 0 || b.Kind == "view" })
	slices.SortStableFunc(changed, func(a, b buffer) int {
		return cmp.Compare(max(growth(b), -growth(b)), max(growth(a), -growth(a)))
	})
	lists := map[change][]string{}
	for _, b := range changed {
		lists[b.Change] = append(lists[b.Change], b.Name+" "+signedSize(growth(b)))
	}
	s.noteList("Resized", lists[resized])
	s.noteList("New buffers", lists[added])
	s.noteList("Buffers removed", lists[removed])
}

// relocator returns a function that puts a place of the base on this sheet's
// columns. A stage that is gone takes the column of the one before it.
func (s *sheet) relocator(old *sheet) func(place) place {
	columns := []int{-1} // for each of the base's, from -1
	for i, st := range old.plan.Stages {
		at, kept := s.stageAt[st.Name]
		if !kept {
			at = max(columns[i], 0)
		}
		columns = append(columns, at)
	}
	columns = append(columns, len(s.Stages))
	return func(p place) place {
		first, last := columns[int(math.Floor(p.From))+1], columns[int(math.Ceil(p.To))]
		p.From, p.To = float64(min(first, last)), float64(max(first, last)+1)
		p.Until = p.To
		return p
	}
}
