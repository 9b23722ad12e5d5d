package cuda_test

import (
	"math"
	"runtime"
	"slices"
	"sync"
	"testing"
	"weak"

	"github.com/wsplan/wsplan/cuda"
	"github.com/wsplan/wsplan/cuda/cudatest"
	"github.com/wsplan/wsplan/cuda/sim"
)

func TestBufferLife(t *testing.T) {
	each(t, func(r rig) {
		for _, m := range memories {
			b, span := r.buffer(m, count(1, 4))
			equal(r, "Size", b.Size(), 16)
			equal(r, "the span's memory", span.Memory(), m)
			equal(r, "whether the CPU has a slice", span.Slice() != nil, m != cuda.DeviceMemory)
			r.ok(b.UploadAt(nil, 2, []uint32{30}))
			r.holds(b, 1, 2, 30, 4)
			part := make([]uint32, 2)
			r.ok(b.DownloadAt(nil, 1, part))
			equal(r, "the part", [2]uint32(part), [2]uint32{2, 30})

			r.ok(b.Resize(1000))
			r.ok(b.Resize(3))
			r.holds(b, 1, 2, 30)
			r.ok(b.Realloc(2))
			r.ok(b.Zero(nil))
			r.holds(b, 0, 0)
			r.ok(b.Resize(0))
			equal(r, "Empty", b.Empty(), true)
			r.ok(b.Upload(nil, count(7, 3)))
			r.holds(b, 7, 8, 9)

			r.ok(b.Free())
			r.ok(b.Free())
			for _, err := range []error{b.Upload(nil, part), b.Download(nil, part), b.UploadAt(nil, 0, nil), b.Zero(nil), b.Resize(1), b.Realloc(1), errorOf(b.Span()), errorOf(b.Release())} {
				r.fails(err, cuda.ErrFreed)
			}
		}
		r.ok((*cuda.Buffer[int])(nil).Free())
	})
}

func TestTransfersOnAStream(t *testing.T) {
	each(t, func(r rig) {
		for _, m := range memories {
			b, _ := r.buffer(m, count(0, 5))
			before, after := make([]uint32, 5), make([]uint32, 2)
			r.ok(b.Upload(r.a, count(10, 5)))
			r.ok(b.Download(r.a, before))
			r.ok(b.Zero(r.a))
			r.ok(b.UploadAt(r.a, 4, []uint32{99}))
			r.ok(b.DownloadAt(r.a, 3, after))
			r.ok(r.a.Synchronize())
			if !slices.Equal(before, count(10, 5)) || !slices.Equal(after, []uint32{0, 99}) {
				r.Errorf("%s: downloaded %v and %v", m, before, after)
			}
		}
	})
}

func TestCopyBetweenEveryPairOfMemories(t *testing.T) {
	each(t, func(r rig) {
		for _, from := range memories {
			_, src := r.buffer(from, count(1, 3))
			for _, to := range memories {
				b, dst := r.buffer(to, count(0, 3))
				r.ok(cuda.Copy(r.a, dst, src))
				r.ok(cuda.Zero(r.a, cuda.Must(dst.Sub(1, 1))))
				r.ok(r.a.Synchronize())
				r.holds(b, 1, 0, 3)
			}
		}
	})
}

func TestKernelsReachPinnedAndManagedMemory(t *testing.T) {
	each(t, func(r rig) {
		const pinned = cuda.PinnedMemory
		for _, m := range []cuda.Memory{cuda.ManagedMemory, pinned, pinned | cuda.Portable, pinned | cuda.Mapped, pinned | cuda.Mapped | cuda.WriteCombined} {
			b, span := r.buffer(m, count(1, 3))
			r.add(r.a, span, span, 10)
			r.ok(r.a.Synchronize())
			equal(r, "what the CPU sees", [3]uint32(span.Slice()), [3]uint32{11, 12, 13})
			r.ok(b.Zero(nil))
			r.holds(b, 0, 0, 0)
			r.ok(b.Resize(5))
			equal(r, "the memory after resizing", cuda.Must(b.Span()).Memory(), m)
		}
	})
}

// The driver's own "synchronous" upload returns early, and a non-blocking stream does not wait for it.
func TestBlockingUploadIsComplete(t *testing.T) {
	each(t, func(r rig) {
		const n = 1 << 14
		in, src := r.buffer(cuda.DeviceMemory, count(0, n))
		_, dst := r.buffer(cuda.PinnedMemory, count(0, 1))
		for round := range uint32(100) {
			r.ok(in.Upload(nil, count(round, n)))
			r.add(r.a, dst, cuda.Must(src.Sub(n-1, 1)), 1)
			r.ok(r.a.Synchronize())
			equal(r, "the last element", dst.Slice()[0], round+n)
		}
	})
}

func TestGoMemoryOutlivesItsCopy(t *testing.T) {
	each(t, func(r rig) {
		b, _ := r.buffer(cuda.DeviceMemory, count(0, 1024))
		data := count(5, 1024)
		ref := weak.Make(&data[0])
		r.stall(r.a)
		r.ok(b.Upload(r.a, data))
		runtime.GC()
		if ref.Value() == nil {
			r.Error("the source of a queued copy was collected")
		}
		r.ok(r.a.Synchronize())
		if runtime.GC(); ref.Value() != nil {
			r.Error("the source of a finished copy is still held")
		}
		r.holds(b, count(5, 1024)...)
	})
}

func TestOwnership(t *testing.T) {
	each(t, func(r rig) {
		first, second := r.dev.Pool("giver"), r.dev.Pool("taker")
		for _, m := range memories {
			released := cuda.Must(cuda.Must(cuda.AllocCopy(first, m, count(1, 3))).Release())
			equal(r, "what the giver holds", first.Usage(m).Current, 0)
			foreign := released
			if m != cuda.HostMemory {
				foreign = cuda.Must(cuda.SpanAt[uint32](m, released.Addr(), 3))
			}
			borrowed := cuda.Borrow(r.dev, foreign)
			r.fails(borrowed.Resize(9), cuda.ErrArgument, "borrowed")
			r.ok(borrowed.UploadAt(nil, 0, []uint32{8}))
			r.ok(borrowed.Free())

			adopted := cuda.Must(cuda.Adopt(second, foreign))
			r.fails(errorOf(cuda.Adopt(first, foreign)), cuda.ErrArgument, "already owns")
			equal(r, "what the taker holds", second.Usage(m).Current, 12)
			r.holds(adopted, 8, 2, 3)
			r.ok(adopted.Free())
		}
	})
}

func TestElementTypes(t *testing.T) {
	type box struct {
		Corner [2]float32
		Kept   bool
	}
	each(t, func(r rig) {
		one := cuda.Must(cuda.AllocCopy(r.dev, cuda.DeviceMemory, []box{{[2]float32{1, 2}, true}}))
		defer func() { cuda.Check(one.Free()) }()
		var got [1]box
		r.ok(one.Download(nil, got[:]))
		equal(r, "the box", got[0], box{[2]float32{1, 2}, true})
		for _, err := range []error{
			errorOf(cuda.Alloc[*int](r.dev, cuda.DeviceMemory, 1)),
			errorOf(cuda.Alloc[struct{ Name [2]string }](r.dev, cuda.HostMemory, 0)),
			errorOf(cuda.Alloc[struct{}](r.dev, cuda.PinnedMemory, 1)),
			errorOf(cuda.SpanOf([][]byte{})),
			errorOf(cuda.Cast[any](cuda.Block{})),
		} {
			r.fails(err, cuda.ErrArgument, "Go pointers")
		}
	})
}

func TestBadInputNeverReachesTheDriver(t *testing.T) {
	dev, machine := cudatest.Sim(t, sim.Config{})
	r := newRig(t, dev)
	b, span := r.buffer(cuda.DeviceMemory, count(0, 4))
	calls := machine.Stats().Calls
	for name, err := range map[string]error{
		"negative count":      errorOf(cuda.Alloc[int32](dev, cuda.DeviceMemory, -1)),
		"overflowing count":   errorOf(cuda.Alloc[int32](dev, cuda.DeviceMemory, math.MaxInt/2)),
		"no allocator":        errorOf(cuda.Alloc[int32](nil, cuda.DeviceMemory, 1)),
		"flags on the device": errorOf(cuda.Alloc[int32](dev, cuda.DeviceMemory|cuda.Mapped, 1)),
		"odd alignment":       errorOf(dev.Alloc(cuda.DeviceMemory, 8, 48)),
		"overflowing padding": errorOf(dev.Alloc(cuda.DeviceMemory, math.MaxInt64, 1024)),
		"negative resize":     b.Resize(-1),
		"negative realloc":    b.Realloc(-1),
		"short upload":        b.Upload(nil, count(0, 3)),
		"long download":       b.Download(r.a, count(0, 5)),
		"past the end":        b.UploadAt(nil, 3, count(0, 2)),
		"before the start":    b.DownloadAt(nil, -1, count(0, 1)),
		"overflowing offset":  b.UploadAt(nil, math.MaxInt, count(0, 2)),
		"overlap":             cuda.Copy(r.a, cuda.Must(span.Sub(0, 2)), cuda.Must(span.Sub(1, 2))),
		"no stream":           cuda.Zero(nil, span),
		"no pool":             errorOf(cuda.Adopt(nil, span)),
		"nothing to capture":  errorOf(r.a.Capture(nil)),
		"no event":            r.a.Wait(nil),
		"misaligned cast":     errorOf(cuda.Cast[uint32](cuda.Must(span.Block().Sub(1, 8)))),
		"null pointer":        errorOf(cuda.SpanAt[byte](cuda.DeviceMemory, 0, 1)),
		"another's block":     dev.Pool("other").Free(span.Block()),
		"too few arguments":   r.adding.Launch(r.a, oneThread, 1, 2),
		"empty grid":          r.stalling.Launch(r.a, cuda.Grid{}),
		"too many threads":    r.stalling.Launch(r.a, cuda.Grid{Blocks: cuda.Dim{X: 1}, Threads: cuda.Dim{X: 64, Y: 32}}),
		"unknown kernel":      errorOf(r.module.Kernel("commented", nil)),
		"not PTX":             errorOf(dev.LoadModule("int main() {}")),
	} {
		t.Run(name, func(t *testing.T) { rig{T: t}.fails(err, cuda.ErrArgument) })
	}
	equal(t, "the number of driver calls", machine.Stats().Calls, calls)
	r.holds(b, 0, 1, 2, 3)
}

func TestManyGoroutines(t *testing.T) {
	each(t, func(r rig) {
		cache := cuda.Must(cuda.NewCache(r.dev, 1<<20))
		defer cache.Close()
		var group sync.WaitGroup
		for id := range uint32(16) {
			group.Go(func() {
				s := cuda.Must(r.dev.NewStream())
				defer s.Close()
				for round := range uint32(20) {
					b := cuda.Must(cuda.AllocCopy(cache.On(s), memories[round%2], count(id, 100)))
					runtime.Gosched()
					span, got := cuda.Must(b.Span()), make([]uint32, 100)
					cuda.Check(r.adding.Launch(s, cuda.Grid{Blocks: cuda.Dim{X: 1}, Threads: cuda.Dim{X: 256}}, span.Addr(), span.Addr(), 100, uint64(round)))
					cuda.Check(b.Download(s, got))
					cuda.Check(b.Free())
					cuda.Check(s.Synchronize())
					equal(r, "a goroutine's result", got[99], id+99+round)
				}
			})
		}
		group.Wait()
	})
}

func TestACopyOntoItselfIsRefused(t *testing.T) {
	each(t, func(r rig) {
		for _, m := range []cuda.Memory{cuda.HostMemory, cuda.PinnedMemory, cuda.ManagedMemory} {
			b, span := r.buffer(m, count(0, 8))
			r.fails(b.UploadAt(nil, 1, span.Slice()[:7]), cuda.ErrArgument, "overlap")
		}
	})
}

func TestNilIsAnError(t *testing.T) {
	each(t, func(r rig) {
		_, span := r.buffer(cuda.DeviceMemory, []uint32{0})
		for _, err := range []error{
			(*cuda.Event)(nil).Synchronize(),
			(*cuda.Graph)(nil).Launch(r.a),
			cuda.Borrow(nil, span).Zero(nil),
			errorOf(cuda.WrapWorkspace(nil, cuda.Blocks{}, nil).Acquire(0, nil)),
			errorOf(cuda.Alloc[int32]((*cuda.Device)(nil), cuda.DeviceMemory, 1)),
			errorOf(cuda.TakeAligned[int32](new(cuda.Carver), 1, 0)),
		} {
			r.fails(err, cuda.ErrArgument)
		}
	})
}
