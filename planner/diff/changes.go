package diff

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/planner/internal/text"
)

// kinds puts what bears on safety first.
var kinds = []string{"waits", "order", "inplace", "stages", "buffers", "setting"}

func (r *Report) note(kind, format string, args ...any) {
	r.Changes = append(r.Changes, Change{kind, fmt.Sprintf(format, args...)})
}

// missing returns the items of a that b lacks.
func missing[T comparable](a, b []T) []T {
	if slices.Equal(a, b) {
		return nil
	}
	inB := make(map[T]bool, len(b))
	for _, item := range b {
		inB[item] = true
	}
	return slices.DeleteFunc(slices.Clone(a), func(item T) bool { return inB[item] })
}

func (r *Report) compareSchedules(was, is *side) {
	var kept []int // the old positions of the stages in both plans, in the new order
	for i := range is.Stages {
		s, old := &is.Stages[i], &plan.Stage{}
		if at, known := was.stages[s.Name]; known {
			old, kept = &was.Stages[at], append(kept, at)
			r.compareStage(old, s)
		} else {
			r.note("stages", "%s is new, on stream %s", text.Name(s.Name), text.Name(s.Stream))
		}
		for _, wait := range missing(waitsOf(old), waitsOf(s)) {
			r.note("waits", "%s no longer waits %s", text.Name(s.Name), wait)
		}
		for _, wait := range missing(waitsOf(s), waitsOf(old)) {
			r.note("waits", "%s now waits %s", text.Name(s.Name), wait)
		}
	}
	for _, s := range was.Stages {
		if _, known := is.stages[s.Name]; !known {
			r.note("stages", "%s is gone", text.Name(s.Name))
		}
	}
	for _, at := range outOfOrder(kept) {
		name, place := was.Stages[at].Name, "first"
		if now := is.stages[name]; now > 0 {
			place = "after " + text.Name(is.Stages[now-1].Name)
		}
		r.note("order", "%s is now launched %s", text.Name(name), place)
	}
}

func waitsOf(s *plan.Stage) (waits []string) {
	for _, w := range s.Waits {
		waits = append(waits, text.Wait(w))
	}
	return waits
}

// outOfOrder returns the fewest numbers without which the rest ascend.
func outOfOrder(numbers []int) (rest []int) {
	var tails []int // tails[n] indexes the least number that ends an ascending run of n+1
	previous := make([]int, len(numbers))
	for i, number := range numbers {
		n, _ := slices.BinarySearchFunc(tails, number, func(tail, number int) int { return cmp.Compare(numbers[tail], number) })
		if previous[i] = -1; n > 0 {
			previous[i] = tails[n-1]
		}
		if n == len(tails) {
			tails = append(tails, i)
		}
		tails[n] = i
	}
	if len(tails) == len(numbers) {
		return nil
	}
	for i, next := len(numbers)-1, tails[len(tails)-1]; i >= 0; i-- {
		if i == next {
			next = previous[i]
		} else {
			rest = append(rest, numbers[i])
		}
	}
	slices.Reverse(rest)
	return rest
}

func (r *Report) compareStage(old, s *plan.Stage) {
	name := text.Name(s.Name)
	if old.Stream != s.Stream {
		r.note("order", "%s moves from stream %s to %s", name, text.Name(old.Stream), text.Name(s.Stream))
	}
	if old.Op != s.Op {
		r.note("stages", "%s has the op %q, not %q", name, s.Op, old.Op)
	}
	for _, list := range []struct {
		verb     string
		old, new []string
	}{
		{"reads", old.Reads, s.Reads}, {"writes", old.Writes, s.Writes}, {"clears", old.Clears, s.Clears},
		{"comes after", old.After, s.After}, {"offers to write", offersOf(old), offersOf(s)},
	} {
		for _, item := range missing(list.old, list.new) {
			r.note("stages", "%s no longer %s %s", name, list.verb, text.Name(item))
		}
		for _, item := range missing(list.new, list.old) {
			r.note("stages", "%s now %s %s", name, list.verb, text.Name(item))
		}
	}
}

func offersOf(s *plan.Stage) (offers []string) {
	for _, o := range s.InPlace {
		offers = append(offers, o.Out+" over "+o.In)
	}
	return offers
}

func (r *Report) compareBuffers(was, is *side) {
	differs := map[string]bool{}
	for _, p := range r.Params {
		differs[p.Name] = true
	}
	for i := range is.Buffers {
		b, old := &is.Buffers[i], was.buffers[is.Buffers[i].Name]
		r.compareInPlace(cmp.Or(old, &plan.Buffer{}), b)
		if old == nil {
			r.Buffers = append(r.Buffers, Buffer{Name: b.Name, Memory: b.Memory, Status: Added, New: b.Size})
			continue
		}
		traits := changedTraits(old, b)
		if len(traits) > 0 {
			r.note("buffers", "%s: %s", text.Name(b.Name), strings.Join(traits, ", "))
		}
		if old.Size != b.Size {
			params := slices.DeleteFunc(slices.Clone(b.Params), func(name string) bool { return !differs[name] })
			r.Buffers = append(r.Buffers, Buffer{Name: b.Name, Memory: b.Memory, Status: Changed, Old: old.Size, New: b.Size, Params: params})
		} else if len(traits) == 0 && !slices.Equal(old.Offsets, b.Offsets) {
			r.Moved = append(r.Moved, b.Name)
		}
	}
	for _, b := range was.Buffers {
		if is.buffers[b.Name] == nil {
			r.Buffers = append(r.Buffers, Buffer{Name: b.Name, Memory: b.Memory, Status: Removed, Old: b.Size})
		}
	}
	slices.SortStableFunc(r.Buffers, func(a, b Buffer) int {
		return cmp.Compare(max(b.New-b.Old, b.Old-b.New), max(a.New-a.Old, a.Old-a.New))
	})
}

func (r *Report) compareInPlace(old, b *plan.Buffer) {
	if old.InPlaceOf == b.InPlaceOf {
		return
	}
	if old.InPlaceOf != "" {
		r.note("inplace", "%s is no longer written over %s", text.Name(b.Name), text.Name(old.InPlaceOf))
	}
	if b.InPlaceOf != "" {
		r.note("inplace", "%s is now written over %s", text.Name(b.Name), text.Name(b.InPlaceOf))
	}
}

// trait adds "label old -> new" to a list if the two differ.
func trait[T comparable](list []string, label string, before, after T) []string {
	if before == after {
		return list
	}
	return append(list, fmt.Sprintf("%s %s -> %s", label, text.Field(before), text.Field(after)))
}

func changedTraits(old, b *plan.Buffer) (traits []string) {
	traits = trait(traits, "memory", old.Memory, b.Memory)
	traits = trait(traits, "role", old.Role, b.Role)
	traits = trait(traits, "align", old.Align, b.Align)
	traits = trait(traits, "clear", old.Clear, b.Clear)
	traits = trait(traits, "view of", old.View, b.View)
	traits = trait(traits, "view offset", old.ViewOffset, b.ViewOffset)
	traits = trait(traits, "dtype", old.DType, b.DType)
	traits = trait(traits, "slots", len(old.Offsets), len(b.Offsets))
	if old.Size == b.Size && (!slices.Equal(old.Shape, b.Shape) || old.RowBytes != b.RowBytes || !reflect.DeepEqual(old.Parts, b.Parts)) {
		traits = append(traits, "another shape or other parts in the same bytes")
	}
	return traits
}

func (r *Report) compareSettings(was, is *side) {
	settings := trait(nil, "name", was.Name, is.Name)
	settings = trait(settings, "frames", was.Frames, is.Frames)
	settings = trait(settings, "order", was.Order, is.Order)
	settings = trait(settings, "sync", was.Sync, is.Sync)
	settings = trait(settings, "reuse", !was.NoReuse, !is.NoReuse)
	show := func(limit *int64) string {
		if limit == nil {
			return ""
		}
		return text.Commas(*limit)
	}
	for _, m := range req.Memories() {
		settings = trait(settings, m.String()+" budget", show(was.Budget.Of(m)), show(is.Budget.Of(m)))
	}
	for _, setting := range trait(settings, "total budget", show(was.Budget.Total), show(is.Budget.Total)) {
		r.note("setting", "%s", setting)
	}
	slices.SortStableFunc(r.Changes, func(a, b Change) int { return cmp.Compare(slices.Index(kinds, a.Kind), slices.Index(kinds, b.Kind)) })
}
