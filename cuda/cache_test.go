package cuda_test

import (
	"testing"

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
