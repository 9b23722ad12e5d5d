package graph

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/graph/diag"
)

// use is one stage's use of a root under one name.
type use struct {
	stage, buffer int
	kind          useKind
	item          int // its place in the stage's list, for messages
}

// useKind is in the order in which one stage does them.
type useKind uint8

const (
	clears useKind = iota
	reads
	writes
)

func (k useKind) String() string { return [...]string{"clears", "reads", "writes"}[k] }

// maxFlowWork bounds the sum, over all uses, of the stretches of views that each touches.
const maxFlowWork = 1 << 23

// dataFlow makes uses of the same bytes, one of them a write, keep the listed order.
func (b *builder) dataFlow() {
	flow := flow{builder: b}
	views := map[int][]int{}
	for i, d := range b.declared {
		if d.root != i {
			views[d.root] = append(views[d.root], i)
		}
	}
	for i, d := range b.declared {
		if d.root != i || !d.sound {
			continue
		}
		if !flow.follow(i, append(views[i], i)) {
			b.errorf(b.bufferPos[i], "%q has too many views and uses: the limit is %d pairs of a use and a stretch of bytes", b.outline.Buffers[i].Name, maxFlowWork)
			return
		}
	}
	for i, list := range b.dependencies {
		slices.SortFunc(list, func(x, y Dependency) int {
			return cmp.Or(cmp.Compare(x.Back, y.Back), cmp.Compare(x.Stage, y.Stage), compareBools(y.AtLaunch, x.AtLaunch))
		})
		b.dependencies[i] = slices.CompactFunc(list, func(x, y Dependency) bool { return x.Stage == y.Stage && x.Back == y.Back })
	}
}

func compareBools(x, y bool) int {
	switch {
	case x == y:
		return 0
	case x:
		return 1
	}
	return -1
}

// flow follows one root at a time. It cuts the root into stretches at the edges
// of its views, so that each use covers whole stretches.
type flow struct {
	*builder
	root      *plan.Buffer
	uses      []use
	edges     []int64
	stretches []stretch
	work      int
}

// stretch holds steps: stage numbers, plus the number of stages in the following frame.
type stretch struct {
	writer  int   // the last step to write, or -1
	readers []int // the steps that have read since
	// firstWriter and lastWriter span all of a frame's writers; -1 if there are none.
	firstWriter, lastWriter int
}

// follow returns false if the work passes the limit. Names are the root and its views.
func (f *flow) follow(root int, names []int) bool {
	d := &f.declared[root]
	f.root, f.edges = &f.outline.Buffers[root], f.edges[:0]
	f.uses = slices.DeleteFunc(d.uses, func(u use) bool { return !f.declared[u.buffer].sound })
	names = slices.DeleteFunc(names, func(i int) bool { return !f.declared[i].sound })
	for _, i := range names {
		from, to := f.bytesOf(i)
		f.edges = append(f.edges, from, to)
	}
	slices.Sort(f.edges)
	f.edges = slices.Compact(f.edges)
	f.stretches = slices.Grow(f.stretches[:0], len(f.edges))[:len(f.edges)]
	for i := range f.stretches {
		f.stretches[i] = stretch{-1, f.stretches[i].readers[:0], -1, -1}
	}
	transient := f.root.Role == plan.Temp || f.root.Role == plan.Output
	if transient && !f.addClears(names) {
		return false
	}
	for _, u := range f.uses {
		touched := f.stretchesOf(u.buffer)
		if f.work += len(touched); f.work > maxFlowWork {
			return false
		}
		for i := range touched {
			if s := &touched[i]; u.kind != reads {
				if s.lastWriter = u.stage; s.firstWriter < 0 {
					s.firstWriter = u.stage
				}
			}
		}
	}
	for _, u := range f.uses {
		if u.kind == clears {
			f.checkClear(u)
		}
		if !transient || u.kind != reads || f.isWrittenAbove(u, d.excused) {
			f.order(u, 0)
		}
	}
	if oneCopy := f.root.Role == plan.State || f.root.Role == plan.External; oneCopy && f.outline.Frames > 1 {
		for _, u := range f.uses {
			f.order(u, 1)
		}
		f.checkOutputsOfOneCopy(names)
	}
	if transient && !d.excused {
		f.checkEnds(root, names)
	}
	return true
}

// bytesOf counts an empty root as one byte, so that it orders stages as it would at any other size.
func (f *flow) bytesOf(buffer int) (from, to int64) {
	if f.root.Size == 0 {
		return 0, 1
	}
	b := &f.outline.Buffers[buffer]
	return b.ViewOffset, b.ViewOffset + b.Size
}

func (f *flow) stretchesOf(buffer int) []stretch {
	from, to := f.bytesOf(buffer)
	first, _ := slices.BinarySearch(f.edges, from)
	last, _ := slices.BinarySearch(f.edges, to)
	return f.stretches[first:last]
}

// isWrittenAbove reports whether a read follows a write. If it does not, the read
// waits for its only writer, listed below, or is a mistake.
func (f *flow) isWrittenAbove(u use, excused bool) bool {
	touched := f.stretchesOf(u.buffer)
	first, last, written := len(f.dependencies), -1, false
	for _, s := range touched {
		if s.writer >= 0 {
			written = true
		} else if s.firstWriter >= 0 {
			first, last = min(first, s.firstWriter), max(last, s.lastWriter)
		}
	}
	stage, name := &f.spec.Stages[u.stage], f.outline.Buffers[u.buffer].Name
	if written && last >= 0 && first > u.stage {
		f.warnings.Add(stage.Source.Item("reads", u.item),
			fmt.Sprintf("warning: stage %q reads %q before a part of it is written; if it needs that part, list it below the writer", stage.Name, name),
			diag.Note{Pos: f.stagePos[first], Text: "the writer is here"})
	}
	switch {
	case written:
	case first == last && first != u.stage:
		f.depend(u.stage, first, 0)
	case excused || len(touched) == 0:
	case last < 0:
		f.errorf(stage.Source.Item("reads", u.item), "stage %q reads %q, which no stage writes; if the caller fills it, give it role: input", stage.Name, name)
	case first == u.stage:
		f.errorf(stage.Source.Item("reads", u.item), "stage %q updates %q before anything is in it; give it clear: true, or role: input or state", stage.Name, name)
	default:
		f.mistakes.Add(stage.Source.Item("reads", u.item),
			fmt.Sprintf("stage %q reads %q above all of its several writers; list it below the one whose result it needs", stage.Name, name),
			diag.Note{Pos: f.stagePos[first], Text: "the first writer is here"})
	}
	return written
}

// order makes a use in the given frame, 0 or 1, follow those before it.
func (f *flow) order(u use, frame int) {
	count := len(f.dependencies)
	step := frame*count + u.stage
	follow := func(earlier int) {
		// Within the second frame there is nothing that the first has not shown.
		if earlier >= 0 && earlier != step && earlier < count {
			f.depend(u.stage, earlier, frame)
		}
	}
	touched := f.stretchesOf(u.buffer)
	for i := range touched {
		s := &touched[i]
		follow(s.writer)
		if u.kind == reads {
			s.readers = append(s.readers, step)
			continue
		}
		for _, reader := range s.readers {
			follow(reader)
		}
		s.writer, s.readers = step, s.readers[:0]
	}
}

func (f *flow) depend(stage, on, back int) {
	d := Dependency{on, back, f.root.Memory == req.Host || f.onHost(stage)}
	if list := f.dependencies[stage]; len(list) == 0 || list[len(list)-1] != d {
		f.dependencies[stage] = append(list, d)
	}
}

// checkEnds reports an output that nothing writes, and a temp that nothing reads.
func (f *flow) checkEnds(root int, names []int) {
	wanted := slices.ContainsFunc(f.uses, func(u use) bool { return u.kind == reads })
	for _, name := range names {
		if output := &f.outline.Buffers[name]; output.Role == plan.Output {
			wanted = true
			touched := f.stretchesOf(name)
			if len(f.uses) == 0 || len(touched) > 0 && !slices.ContainsFunc(touched, func(s stretch) bool { return s.firstWriter >= 0 }) {
				f.errorf(f.bufferPos[name], "%q is an output, but no stage writes it", output.Name)
			}
		}
	}
	if !wanted && len(f.uses) > 0 {
		f.warnings.Add(f.bufferPos[root], fmt.Sprintf("warning: no stage reads %q; if the caller does, give it role: output", f.root.Name))
	}
}

// checkOutputsOfOneCopy refuses an output that the next frame could write before the caller has taken it.
func (f *flow) checkOutputsOfOneCopy(names []int) {
	written := slices.ContainsFunc(f.uses, func(u use) bool { return u.kind == writes })
	for _, name := range names {
		if output := &f.outline.Buffers[name]; written && output.Role == plan.Output {
			f.errorf(f.bufferPos[name], "output %q is a view of %s %q, which the next frame in flight may write before it is taken; "+
				"have a stage copy it to an output of its own", output.Name, f.root.Role, f.root.Name)
		}
	}
}
