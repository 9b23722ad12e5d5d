package cuda_test

import (
	"errors"
	"testing"

	"github.com/wsplan/wsplan/cuda"
	"github.com/wsplan/wsplan/cuda/sim"
)

func TestEventsOrderStreams(t *testing.T) {
	each(t, func(r rig) {
		b, span := r.buffer(cuda.DeviceMemory, []uint32{1, 0, 0})
		at := func(i int) cuda.Span[uint32] { return cuda.Must(span.Sub(i, 1)) }
		e := r.event()
		equal(r, "Done before any Record", cuda.Must(e.Done()), true)
		r.stall(r.a)
		r.add(r.a, at(1), at(0), 10)
		r.ok(r.a.Record(e))
		r.ok(r.b.Wait(e))
		r.add(r.b, at(2), at(1), 100)
		r.ok(r.b.Record(e)) // a wait keeps what the event stood for when it was made
		r.ok(e.Synchronize())
		equal(r, "Done", cuda.Must(e.Done()), true)
		r.holds(b, 1, 11, 111)
	})
}

func TestClosedObjects(t *testing.T) {
	each(t, func(r rig) {
		e := r.event()
		r.ok(errors.Join(e.Close(), r.a.Close(), r.module.Close()))
		for _, err := range []error{r.a.Synchronize(), r.b.Record(e), e.Synchronize(), errorOf(e.Done()), r.stalling.Launch(r.b, oneThread), errorOf(r.module.Kernel("add", addTwin))} {
			r.fails(err, cuda.ErrFreed)
		}
	})
}

func TestGraphReplaysForkedStreams(t *testing.T) {
	each(t, func(r rig) {
		b, span := r.buffer(cuda.DeviceMemory, []uint32{0, 0})
		first, second := cuda.Must(span.Sub(0, 1)), cuda.Must(span.Sub(1, 1))
		fork, join := r.event(), r.event()
		g, err := r.a.Capture(func() error {
			r.add(r.a, first, first, 1)
			r.ok(errors.Join(r.a.Record(fork), r.b.Wait(fork)))
			r.add(r.b, second, first, 10)
			r.fails(b.Upload(r.b, count(0, 2)), cuda.ErrArgument, "pageable")
			return errors.Join(r.b.Record(join), r.a.Wait(join))
		})
		r.ok(err)
		r.holds(b, 0, 0)
		for range 3 {
			r.ok(g.Launch(r.a))
		}
		r.ok(g.Close())
		r.ok(r.a.Synchronize())
		r.holds(b, 3, 13)
		r.fails(g.Launch(r.a), cuda.ErrFreed)
	})
}

func TestFailedCaptureLeavesStreamsUsable(t *testing.T) {
	each(t, func(r rig) {
		b, span := r.buffer(cuda.DeviceMemory, []uint32{0})
		fork, refusal := r.event(), errors.New("refusal")
		r.fails(errorOf(r.a.Capture(func() error { return refusal })), refusal)
		r.fails(errorOf(r.a.Capture(r.a.Synchronize)), cuda.Code(900))
		r.fails(errorOf(r.a.Capture(func() error {
			r.ok(errors.Join(r.a.Record(fork), r.b.Wait(fork)))
			r.add(r.b, span, span, 1)
			return nil
		})), cuda.Code(904), "UNJOINED")
		for _, s := range []*cuda.Stream{r.a, r.b} {
			r.add(s, span, span, 5)
			r.ok(s.Synchronize())
		}
		r.holds(b, 10)
	})
}

func TestClosedDevice(t *testing.T) {
	dev := cuda.Must(sim.New(sim.Config{}).Open(0))
	r := rig{T: t}
	r.ok(errors.Join(dev.Close(), dev.Close()))
	r.fails(errorOf(dev.NewStream()), cuda.ErrFreed, "device")
	r.fails(errorOf(cuda.Alloc[byte](dev, cuda.DeviceMemory, 1)), cuda.ErrFreed)
}
