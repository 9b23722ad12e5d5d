package runtest

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/wsplan/wsplan/arena"
	"github.com/wsplan/wsplan/arena/executor"
	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/cuda"
	"github.com/wsplan/wsplan/graph"
	"github.com/wsplan/wsplan/internal/ir"
)

// fullyWritten clears each buffer that stages write in parts, so that no byte that is read is undefined.
func fullyWritten(spec graph.Spec) graph.Spec {
	written := map[string]bool{}
	for _, s := range spec.Stages {
		for _, name := range s.Writes {
			b := &spec.Buffers[slices.IndexFunc(spec.Buffers, func(b graph.Buffer) bool { return b.Name == name })]
			root := &spec.Buffers[slices.IndexFunc(spec.Buffers, func(root graph.Buffer) bool { return root.Name == cmp.Or(b.View, name) })]
			if b != root && !written[root.Name] && (root.Role == plan.Temp || root.Role == plan.Output) {
				root.Clear = true
			}
			written[root.Name] = true
		}
		if s.Copy != nil {
			written[s.Copy.To] = true
		}
	}
	return spec
}

// A place is a stage's run in a frame, or an output or state as a frame left it.
type place struct {
	frame int
	name  string
}

// values has a hash of all that was read at each place.
type values map[place]uint64

func firstDifference(got, want values) string {
	places := slices.Concat(slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(want)))
	slices.SortFunc(places, func(a, b place) int { return cmp.Or(a.frame-b.frame, cmp.Compare(a.name, b.name)) })
	at := places[slices.IndexFunc(places, func(p place) bool { return got[p] != want[p] })]
	return fmt.Sprintf("%q differs in frame %d", at.name, at.frame)
}

// hashOf is the same in every process, so that a seed's failure can be repeated.
func hashOf(data []byte) uint64 {
	h := fnv.New64a()
	h.Write(data)
	return h.Sum64()
}

func scramble(data []byte, seed uint64) {
	var word [8]byte
	for r := rand.NewPCG(seed, 0); len(data) > 0; data = data[copy(data, word[:]):] {
		binary.LittleEndian.PutUint64(word[:], r.Uint64())
	}
}

func seedOf(p place) uint64 { return hashOf(fmt.Append(nil, p)) }

// An application knows only what its pipeline declares. Each stage's writes are a function of all its reads.
type application struct {
	*testing.T
	*ir.Program
	arena     *arena.Arena
	kernel    *cuda.Kernel
	externals map[ir.BufferID][]cuda.Block
	replaying bool // so a kernel's frame is not the one that it was captured in
	latest    int  // the frame filled last

	mu     sync.Mutex
	queued []func(cuda.TwinMemory) // by the kernel's argument
	values values
}

// A mode is how a plan is run, which must make no difference to its values.
type mode int

const (
	plainly mode = iota
	guarded
	captured // nothing is computed if Capture refuses
	profiled
	live // every other seed is guarded too
)

// compute runs some frames of a plan on the simulator, with switches and resets that the seed sets.
func compute(t *testing.T, p *plan.Plan, seed uint64, how mode) values {
	t.Helper()
	const profileFrames = 4
	frames := 2 * (profileFrames + p.Frames) // as many as a profile runs
	var options []arena.Option
	if how == guarded || how == live && seed%2 == 1 {
		options = append(options, arena.Guarded())
	}
	dev := simulator(seed)
	a := &application{
		T: t, Program: ir.Decode(p).AsDeclared(), arena: cuda.Must(arena.Open(dev, p, options...)),
		externals: map[ir.BufferID][]cuda.Block{}, values: values{},
	}
	defer a.arena.Close()
	a.kernel = cuda.Must(cuda.Must(dev.LoadModule(".entry stage(.param .u64 index)")).Kernel("stage", func(mem cuda.TwinMemory, args []uint64) {
		a.mu.Lock()
		work := a.queued[args[0]]
		a.mu.Unlock()
		work(mem)
	}))
	a.fillState()
	stages := map[string]executor.Func{}
	for id, s := range a.Stages {
		if s.Copy == nil {
			stages[s.Name] = func(_ context.Context, s executor.Stage) error { return a.run(ir.StageID(id), s) }
		}
	}
	e := cuda.Must(executor.New(a.arena, stages))
	fill := func(frame int) error { return a.fill(e, frame, seed) }
	take := func(frame int) error { return a.take(frame, plan.Output) }
	var err error
	switch how {
	case profiled:
		_, err = e.Profile(t.Context(), executor.ProfileOptions{Frames: profileFrames, Fill: fill, Take: take})
	case live:
		err = e.RunLive(t.Context(), func(_ context.Context, frame int) error {
			if frame == frames {
				return io.EOF
			}
			return fill(frame)
		}, take)
	case captured:
		if err = e.Capture(t.Context()); errors.Is(err, executor.ErrNotCapturable) {
			return nil
		}
		a.replaying = true
		fallthrough
	default:
		err = cmp.Or(err, e.Run(t.Context(), frames, fill, take))
	}
	if err = cmp.Or(err, a.take(frames, plan.State)); err != nil {
		t.Fatalf("seed %d: %v", seed, err)
	}
	return a.values
}

func (a *application) handle(id ir.BufferID) (*arena.Handle[byte], error) {
	b := &a.Buffers[id]
	if b.IsWorkspace() {
		return arena.Workspace[byte](a.arena, a.Stages[b.Owner].Name, b.Memory)
	}
	return arena.Buffer[byte](a.arena, b.Name)
}

func (a *application) upload(id ir.BufferID, frame int) error {
	data := make([]byte, a.Buffers[id].Size)
	scramble(data, seedOf(place{frame, a.Buffers[id].Name}))
	return cuda.Must(a.handle(id)).Upload(frame, data)
}

func (a *application) fillState() {
	for id := range ir.BufferID(len(a.Buffers)) {
		b := &a.Buffers[id]
		if b.Role == plan.State && !b.Clear {
			cuda.Check(a.upload(id, 0))
		}
		for surface := 0; b.Role == plan.External && surface < b.Copies(); surface++ {
			block := cuda.Must(a.arena.Device().Alloc(cuda.ManagedMemory, b.Size, max(b.Align, 1)))
			scramble(block.Slice(), seedOf(place{surface, b.Name}))
			a.externals[id] = append(a.externals[id], block)
		}
	}
}

func (a *application) fill(e *executor.Executor, frame int, seed uint64) (err error) {
	draw := func(name string) uint64 { return rand.NewPCG(seed, uint64(frame)<<8|uint64(name[0])).Uint64() }
	a.latest = frame
	if draw("reset")%8 == 0 {
		e.ResetHistory()
	}
	for _, s := range a.Stages {
		if s.Optional != "" {
			err = cmp.Or(err, e.SetSwitch(frame, s.Optional, draw(s.Optional)%3 > 0))
		}
	}
	for id := range ir.BufferID(len(a.Buffers)) {
		if a.Buffers[id].Role == plan.Input {
			err = cmp.Or(err, a.upload(id, frame))
		}
	}
	for id, surfaces := range a.externals {
		if _, unbound := a.handle(id); unbound == nil {
			err = cmp.Or(err, e.Bind(frame, a.Buffers[id].Name, surfaces[frame%len(surfaces)]))
		}
	}
	return err
}

func (a *application) take(frame int, role plan.Role) error {
	for id := range ir.BufferID(len(a.Buffers)) {
		if b := &a.Buffers[id]; b.Role == role {
			data := make([]byte, b.Size)
			if err := cuda.Must(a.handle(id)).Download(frame, data); err != nil {
				return err
			}
			a.note(place{frame, b.Name}, hashOf(data))
		}
	}
	return nil
}

func (a *application) note(at place, hash uint64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if first, again := a.values[at]; again && first != hash {
		a.Errorf("%s: %q read other bytes when it ran again in frame %d", a.Name, at.name, at.frame)
	}
	a.values[at] = hash
}

func (a *application) find(u ir.Use, s executor.Stage) (cuda.Block, error) {
	h, err := a.handle(u.Buffer)
	switch b := &a.Buffers[u.Buffer]; {
	case err != nil && a.externals[b.Root] != nil:
		return a.externals[b.Root][0].Sub(int(b.Offset), int(b.Size))
	case err != nil:
		return cuda.Block{}, err
	case u.Back > 0:
		return h.Past(s, int(u.Back))
	}
	return h.For(s)
}

func (a *application) run(id ir.StageID, s executor.Stage) error {
	var reads, writes []cuda.Block
	for u := range a.Uses(id) {
		switch b, err := a.find(u, s); {
		case err != nil:
			return err
		case u.Mode == ir.Read:
			reads = append(reads, b)
		case a.Ends(u) == ir.AtLaunch:
			scramble(b.Slice(), 1)
		case u.Mode == ir.Write:
			writes = append(writes, b)
		}
	}
	work := func(bytes func(cuda.Block) []byte) {
		at := place{s.Frame, s.Name}
		if a.replaying {
			at.frame = a.latest
		}
		hash := seedOf(at)
		for _, b := range reads {
			hash = hash*31 + hashOf(bytes(b))
		}
		a.note(at, hash)
		for i, b := range writes {
			scramble(bytes(b), hash+uint64(i))
		}
	}
	if s.Stream == nil {
		work(cuda.Block.Slice)
		return nil
	}
	device := a.arena.Block(req.Device)
	inArena := func(b cuda.Block) bool { return b.Addr()-device.Addr() < uint64(device.Len()) }
	a.mu.Lock()
	index := len(a.queued)
	a.queued = append(a.queued, func(mem cuda.TwinMemory) {
		work(func(b cuda.Block) []byte {
			if b.Memory() != cuda.DeviceMemory || b.Len() == 0 {
				return b.Slice()
			}
			if !inArena(b) { // the profiler's scratch
				return cuda.TwinSlice[byte](mem, b.Addr(), b.Len())
			}
			return cuda.TwinSlice[byte](mem, device.Addr(), device.Len())[b.Addr()-device.Addr():][:b.Len()]
		})
	})
	a.mu.Unlock()
	return a.kernel.Launch(s.Stream, cuda.Grid{Blocks: cuda.Dim{X: 1}, Threads: cuda.Dim{X: 1}}, uint64(index))
}
