package cuda_test

import (
	"errors"
	"sync"
	"testing"

	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/cuda"
	"github.com/wsplan/wsplan/cuda/cudatest"
	"github.com/wsplan/wsplan/cuda/sim"
)

func (r rig) cache(limit int64) *cuda.Cache {
	c := cuda.Must(cuda.NewCache(r.dev.Pool("cache"), limit))
	r.Cleanup(func() { r.ok(c.Close()) })
	return c
}

// cycle allocates a block, frees it, and returns where it was.
func (r rig) cycle(from cuda.Allocator, m cuda.Memory, size int64) uint64 {
	b := cuda.Must(from.Alloc(m, size, 256))
	equal(r, "the block's size", b.Size(), size)
	r.ok(from.Free(b))
	return b.Addr()
}

func TestCacheReusesBySizeClass(t *testing.T) {
	each(t, func(r rig) {
		c := r.cache(1 << 30)
		on := c.On(r.a)
		first := r.cycle(on, cuda.DeviceMemory, 100_000)
		equal(r, "the block for a size nearby", r.cycle(on, cuda.DeviceMemory, 105_000), first)
		equal(r, "Idle", c.Idle(), 106_496)
		if r.cycle(on, cuda.DeviceMemory, 50_000) == first {
			r.Error("half the size took the same block")
		}
		aligned := cuda.Must(on.Alloc(cuda.DeviceMemory, 100_000, 1<<23))
		equal(r, "the misalignment", aligned.Addr()%(1<<23), 0)
		r.ok(c.Close())
		equal(r, "Idle once closed", c.Idle(), 0)
		r.fails(errorOf(on.Alloc(cuda.DeviceMemory, 1, 1)), cuda.ErrFreed)
		r.ok(on.Free(aligned))
		r.fails(on.Free(aligned), cuda.ErrArgument)
	})
}

func TestCacheProtectsQueuedWork(t *testing.T) {
	each(t, func(r rig) {
		result, out := r.buffer(cuda.DeviceMemory, []uint32{0})
		for _, next := range []*cuda.Stream{r.a, r.b} {
			for _, m := range []cuda.Memory{cuda.DeviceMemory, cuda.PinnedMemory} {
				c := r.cache(1 << 20)
				first := cuda.Must(cuda.AllocCopy(c.On(r.a), m, []uint32{1}))
				r.stall(r.a)
				r.add(r.a, out, cuda.Must(first.Span()), 10)
				r.ok(first.Free())
				second := cuda.Must(cuda.AllocCopy(c.On(next), m, []uint32{2}))
				r.ok(r.a.Synchronize())
				r.holds(result, 11)
				r.ok(second.Free())
			}
		}
	})
}

func TestCacheHandsOverOnceTheWorkIsDone(t *testing.T) {
	each(t, func(r rig) {
		for _, m := range []cuda.Memory{cuda.DeviceMemory, cuda.PinnedMemory} {
			c := r.cache(1 << 20)
			r.stall(r.a)
			first := r.cycle(c.On(r.a), m, 4096)
			r.ok(r.a.Synchronize())
			equal(r, "the other stream's block", r.cycle(c.On(r.b), m, 4096), first)
		}
	})
}

func TestCacheDropsTheOldestPastItsLimit(t *testing.T) {
	each(t, func(r rig) {
		c := r.cache(7 << 10)
		for _, size := range []int64{1 << 10, 2 << 10, 4 << 10, 1 << 10, 512, 8 << 10} {
			r.cycle(c.On(r.a), cuda.DeviceMemory, size)
		}
		equal(r, "Idle", c.Idle(), 4<<10+1<<10+512)
		equal(r, "what the pool holds", r.dev.Pool("cache").Usage(cuda.DeviceMemory).Current, c.Idle())
		r.ok(c.Trim())
		equal(r, "what the pool holds once trimmed", r.dev.Pool("cache").Usage(cuda.DeviceMemory).Current, 0)
	})
}

func TestCacheTrimsAndRetries(t *testing.T) {
	each(t, func(r rig) {
		c := r.cache(1 << 50)
		free, _, err := r.dev.MemInfo()
		r.ok(err)
		// The two are of different classes, and do not fit together.
		r.cycle(c.On(r.a), cuda.DeviceMemory, free/100*40)
		r.cycle(c.On(r.a), cuda.DeviceMemory, free/100*65)
		r.fails(errorOf(c.On(r.a).Alloc(cuda.DeviceMemory, 2*free, 1)), cuda.ErrOutOfMemory)
		equal(r, "Idle", c.Idle(), 0)
	})
}

func TestWarmCacheCostsNoCallAndNoAllocation(t *testing.T) {
	dev, machine := cudatest.Sim(t, sim.Config{})
	r := newRig(t, dev)
	on := r.cache(1 << 20).On(r.a)
	r.cycle(on, cuda.DeviceMemory, 1000)
	calls := machine.Stats().Calls
	equal(t, "Go allocations", testing.AllocsPerRun(100, func() { cuda.Check(on.Free(cuda.Must(on.Alloc(cuda.DeviceMemory, 1000, 256)))) }), 0)
	equal(t, "driver calls", machine.Stats().Calls-calls, 0)
}

// afterQueuedRead frees a cached block that a stalled kernel on r.a has yet to read, and then
// lets spoil try to write it.
func (r rig) afterQueuedRead(c *cuda.Cache, spoil func()) {
	r.Helper()
	result, out := r.buffer(cuda.DeviceMemory, []uint32{0})
	first := cuda.Must(cuda.AllocCopy(c.On(r.a), cuda.DeviceMemory, []uint32{1}))
	r.stall(r.a)
	r.add(r.a, out, cuda.Must(first.Span()), 10)
	r.ok(first.Free())
	spoil()
	r.ok(errors.Join(r.b.Synchronize(), r.a.Synchronize()))
	r.holds(result, 11)
}

func TestACachedBlockIsSafeOnOtherStreams(t *testing.T) {
	each(t, func(r rig) {
		c := r.cache(1 << 20)
		r.fails(errorOf(cuda.NewCache(c.On(r.a), 1)), cuda.ErrArgument)
		for _, s := range []*cuda.Stream{r.b, nil} {
			r.afterQueuedRead(c, func() {
				b := cuda.Must(cuda.Alloc[uint32](c.On(r.a), cuda.DeviceMemory, 1))
				r.ok(errors.Join(b.Zero(s), r.b.Synchronize(), b.Free()))
			})
			r.afterQueuedRead(c, func() {
				w := cuda.Must(cuda.NewWorkspace(c.On(r.a), req.Set{Device: req.Block{Size: 4, Align: 4}}))
				block := cuda.Must(w.Acquire(req.Device, s))
				r.ok(errors.Join(cuda.Borrow(r.dev, block).Zero(s), w.Release(req.Device, s), w.Free()))
			})
		}
	})
}

// scrubber zeroes a block as it is freed and waits for nothing, as an application's own allocator may.
type scrubber struct{ *cuda.Pool }

func (s scrubber) Free(b cuda.Block) error {
	return errors.Join(cuda.Borrow(s.Device(), b).Zero(nil), s.Pool.Free(b))
}

func TestEvictionWaitsForQueuedWork(t *testing.T) {
	each(t, func(r rig) {
		r.afterQueuedRead(cuda.Must(cuda.NewCache(scrubber{r.dev.Pool("own")}, 0)), func() {})
	})
}

func TestFreeingWaitsForQueuedWork(t *testing.T) {
	each(t, func(r rig) {
		own := scrubber{r.dev.Pool("own")}
		result, out := r.buffer(cuda.DeviceMemory, []uint32{0})
		b := cuda.Must(cuda.AllocCopy(own, cuda.DeviceMemory, []uint32{1}))
		r.stall(r.a)
		r.add(r.a, out, cuda.Must(b.Span()), 10)
		r.ok(errors.Join(b.Resize(2), r.a.Synchronize(), b.Free()))
		r.holds(result, 11)

		w := cuda.Must(cuda.NewWorkspace(own, req.Set{Device: req.Block{Size: 4, Align: 4}}))
		scratch := cuda.Must(cuda.Cast[uint32](cuda.Must(w.Acquire(req.Device, r.a))))
		r.ok(cuda.Borrow(r.dev, scratch).Upload(nil, []uint32{2}))
		r.stall(r.a)
		r.add(r.a, out, scratch, 10)
		r.ok(errors.Join(w.Free(), r.a.Synchronize()))
		r.holds(result, 12)
	})
}

func TestCacheLeavesACapturedStreamAlone(t *testing.T) {
	each(t, func(r rig) {
		c := r.cache(4096)
		kept := cuda.Must(cuda.Alloc[uint32](c.On(r.a), cuda.DeviceMemory, 1))
		r.cycle(c.On(r.b), cuda.DeviceMemory, 2048)
		idle := r.cycle(c.On(r.a), cuda.DeviceMemory, 1024)
		other := cuda.Must(c.On(r.b).Alloc(cuda.DeviceMemory, 2048, 1))
		graph, err := r.a.Capture(func() error {
			r.fails(kept.Free(), cuda.ErrArgument, "captured")
			r.fails(kept.Resize(0), cuda.ErrArgument, "captured")
			if kept.Len() != 1 {
				r.Error("the buffer let go of a block that the cache had refused")
			}
			r.fails(c.Trim(), cuda.ErrArgument, "captured")
			if r.dev.Simulated() && r.cycle(c.On(r.b), cuda.DeviceMemory, 1024) == idle {
				r.Error("the captured stream's block was taken")
			}
			return nil
		})
		r.ok(errors.Join(err, graph.Close(), kept.Free(), c.On(r.b).Free(other)))
	})
}

func TestCacheWhileStreamsCloseAndCapture(t *testing.T) {
	dev, _ := cudatest.Sim(t, sim.Config{Lazy: true})
	c := newRig(t, dev).cache(1 << 20)
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			for range 3000 {
				s := cuda.Must(dev.NewStream())
				b, err := c.On(s).Alloc(cuda.DeviceMemory, 512, 256)
				err = errors.Join(err, c.On(s).Free(b))
				graph, captureErr := s.Capture(func() error { return nil })
				if err = errors.Join(err, captureErr, graph.Close(), s.Close()); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	workers.Wait()
}

func TestUsingACachedBufferElsewhereLeavesACaptureIntact(t *testing.T) {
	each(t, func(r rig) {
		b := cuda.Must(cuda.Alloc[uint32](r.cache(4096).On(r.a), cuda.DeviceMemory, 1))
		graph, err := r.a.Capture(func() error { return b.Zero(r.b) })
		r.ok(err)
		r.ok(errors.Join(graph.Close(), r.b.Synchronize(), b.Free()))
	})
}

func TestCachedPinnedMemoryMovesBetweenGPUs(t *testing.T) {
	machine := sim.New(sim.Config{Devices: 2, Lazy: true})
	devices := []*cuda.Device{cuda.Must(machine.Open(0)), cuda.Must(machine.Open(1))}
	c := cuda.Must(cuda.NewCache(devices[0], 4096))
	for _, dev := range append(devices, devices...) {
		s := cuda.Must(dev.NewStream())
		b := cuda.Must(cuda.Alloc[byte](c.On(s), cuda.PinnedMemory, 10))
		if err := errors.Join(b.Zero(s), b.Free(), s.Close()); err != nil {
			t.Fatal(err)
		}
	}
	equal(t, "the driver's allocations", machine.Stats().Allocations, 1)
	if err := errors.Join(c.Close(), devices[0].Close(), devices[1].Close()); err != nil || len(machine.Leaks()) > 0 {
		t.Errorf("closing gave %v, and the leaks are %q", err, machine.Leaks())
	}
}
