package guard

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sort"
	"sync"

	"github.com/wsplan/wsplan/arena/internal/pattern"
	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/cuda"
)

// poison is a NaN as floats of 16, 32 or 64 bits, so reading a dead buffer shows in the results too.
const poison = 0xfff5_ffa5_fff5_ffa5

// The moments of a frame around its stages, which are numbered from 0 in launch order.
const (
	Begin = -1
	End   = plan.MaxStages
)

// Violation is a write outside every live buffer.
type Violation struct {
	Buffer string
	Byte   int64 // from the buffer's start
	Size   int64 // of the buffer
}

func (v *Violation) Error() string {
	switch {
	case v.Byte < 0:
		return fmt.Sprintf("wrote %d bytes before the start of %q", -v.Byte, v.Buffer)
	case v.Byte >= v.Size:
		return fmt.Sprintf("overran %q: wrote byte %d of its %d", v.Buffer, v.Byte, v.Size)
	}
	return fmt.Sprintf("wrote byte %d of %q outside its life", v.Byte, v.Buffer)
}

// A cell is one slot of a root.
type cell struct {
	name        string
	member      string
	slot        int
	from, to    int64
	first, last int // moments
	state       bool
	alive       bool
}

// Watcher follows which cells of a spread plan are alive.
type Watcher struct {
	blocks cuda.Blocks
	frames map[string]int // in flight, by member

	mu     sync.Mutex
	cells  req.PerMemory[[]cell] // in address order
	kit    *pattern.Kit
	stream *cuda.Stream
}

// Watch poisons all but the state of blocks that hold a plan from Spread.
func Watch(pool *cuda.Pool, spread *plan.Plan, blocks cuda.Blocks) (_ *Watcher, err error) {
	w := &Watcher{blocks: blocks, frames: map[string]int{}}
	for _, member := range spread.Members() {
		w.frames[member.Label()] = member.Frames
		w.addCells(member)
	}
	for _, m := range req.Memories() {
		slices.SortStableFunc(*w.cells.At(m), func(a, b cell) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to)) })
	}
	if w.kit, err = pattern.Load(pool); err == nil {
		if w.stream, err = pool.Device().NewStream(); err == nil {
			err = w.poisonDead()
		}
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (w *Watcher) addCells(p *plan.Plan) {
	rootOf := map[string]string{}
	lives := map[string][2]int{}
	touch := func(name string, moment int) {
		life, seen := lives[rootOf[name]]
		if !seen {
			life = [2]int{moment, moment}
		}
		lives[rootOf[name]] = [2]int{min(life[0], moment), max(life[1], moment)}
	}
	for _, b := range p.Buffers {
		rootOf[b.Name] = cmp.Or(b.View, b.Name)
		switch b.Role {
		case plan.Input:
			touch(b.Name, Begin)
		case plan.Output:
			touch(b.Name, End)
		}
	}
	for i, s := range p.Stages {
		for _, name := range slices.Concat(s.Clears, s.Reads, s.Writes) {
			touch(name, i)
		}
		for _, m := range req.Memories() {
			if name := plan.WorkspaceName(s.Name, m); rootOf[name] != "" {
				touch(name, i)
			}
		}
	}
	for _, b := range p.Buffers {
		life, used := lives[b.Name]
		if !used {
			life = [2]int{End, Begin}
		}
		for slot, offset := range b.Offsets {
			if state := b.Role == plan.State; b.View == "" {
				cells := w.cells.At(b.Memory)
				*cells = append(*cells, cell{b.Name, p.Label(), slot, offset, offset + b.Size, life[0], life[1], state, state})
			}
		}
	}
}

// Close frees the watcher. A nil one is fine.
func (w *Watcher) Close() error {
	if w == nil {
		return nil
	}
	return errors.Join(w.stream.Close(), w.kit.Close())
}

// Enter brings to life what a frame of member uses at a moment.
func (w *Watcher) Enter(member string, frame, moment int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range w.cellsOf(member, frame) {
		c.alive = c.first <= moment && moment <= c.last
	}
}

// Leave follows a moment whose work is complete. It returns a *Violation if anything dead has been
// written, and poisons what the frame is through with.
func (w *Watcher) Leave(member string, frame, moment int) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.checkDead(); err != nil {
		return err
	}
	for m, c := range w.cellsOf(member, frame) {
		if c.alive && c.last <= moment {
			c.alive = false
			if err := w.poison(m, c.from, c.to); err != nil {
				return err
			}
		}
	}
	return w.stream.Synchronize()
}

// Abandon ends a frame that did not run its course, and repairs the poison.
func (w *Watcher) Abandon(member string, frame int) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range w.cellsOf(member, frame) {
		c.alive = false
	}
	return errors.Join(w.poisonDead(), w.kit.Reset())
}

// cellsOf yields the cells that one frame has to itself.
func (w *Watcher) cellsOf(member string, frame int) iter.Seq2[req.Memory, *cell] {
	return func(yield func(req.Memory, *cell) bool) {
		slot := frame % w.frames[member]
		for _, m := range req.Memories() {
			cells := *w.cells.At(m)
			for i := range cells {
				if c := &cells[i]; !c.state && c.member == member && c.slot == slot && !yield(m, c) {
					return
				}
			}
		}
	}
}

// dead yields the ranges between the live cells of one memory.
func (w *Watcher) dead(m req.Memory) iter.Seq2[int64, int64] {
	return func(yield func(from, to int64) bool) {
		var from int64
		for _, c := range *w.cells.At(m) {
			if !c.alive {
				continue
			}
			if from < c.from && !yield(from, c.from) {
				return
			}
			from = max(from, c.to)
		}
		if end := w.blocks.At(m).Size(); from < end {
			yield(from, end)
		}
	}
}

func (w *Watcher) poison(m req.Memory, from, to int64) error {
	b, err := w.blocks.At(m).Sub(int(from), int(to-from))
	switch {
	case err != nil:
		return err
	case m == req.Device:
		return w.kit.Fill(w.stream, b, poison)
	}
	pattern.FillNow(b, poison)
	return nil
}

func (w *Watcher) poisonDead() error {
	for _, m := range req.Memories() {
		for from, to := range w.dead(m) {
			if err := w.poison(m, from, to); err != nil {
				return err
			}
		}
	}
	return w.stream.Synchronize()
}

func (w *Watcher) checkDead() error {
	for _, m := range [...]req.Memory{req.Host, req.Pinned, req.Device} {
		for from, to := range w.dead(m) {
			b, err := w.blocks.At(m).Sub(int(from), int(to-from))
			if err == nil && m == req.Device {
				err = w.kit.Check(w.stream, b, poison, 1, from)
			} else if at := pattern.CheckNow(b, poison); at >= 0 {
				return w.blame(m, from+at)
			}
			if err != nil {
				return err
			}
		}
	}
	if err := w.stream.Synchronize(); err != nil {
		return err
	}
	id, offset, err := w.kit.Failure()
	if err != nil || id == 0 {
		return err
	}
	return w.blame(req.Device, offset)
}

// blame names the cell that holds a disturbed offset, or else the nearest.
func (w *Watcher) blame(m req.Memory, offset int64) error {
	cells := *w.cells.At(m)
	i := sort.Search(len(cells), func(i int) bool { return cells[i].to > offset })
	if i == len(cells) || i > 0 && offset-cells[i-1].to < cells[i].from-offset {
		i--
	}
	return &Violation{Buffer: cells[i].name, Byte: offset - cells[i].from, Size: cells[i].to - cells[i].from}
}
