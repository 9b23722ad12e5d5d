package sim_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wsplan/wsplan/cuda"
	"github.com/wsplan/wsplan/cuda/cudatest"
	"github.com/wsplan/wsplan/cuda/sim"
)

// launcher returns a function that queues Go code as a kernel.
func launcher(t *testing.T, dev *cuda.Device) func(*cuda.Stream, func(cuda.TwinMemory)) {
	module := cuda.Must(dev.LoadModule(".entry k()"))
	t.Cleanup(func() { module.Close() })
	return func(s *cuda.Stream, work func(cuda.TwinMemory)) {
		k := cuda.Must(module.Kernel("k", func(mem cuda.TwinMemory, _ []uint64) { work(mem) }))
		cuda.Check(k.Launch(s, cuda.Grid{Blocks: cuda.Dim{X: 1}, Threads: cuda.Dim{X: 1}}))
	}
}

func TestEveryLegalOrderAndNoOther(t *testing.T) {
	order := func(seed uint64) (ran string) {
		dev, _ := cudatest.Sim(t, sim.Config{Seed: seed})
		launch := launcher(t, dev)
		note := func(s *cuda.Stream, name string) { launch(s, func(cuda.TwinMemory) { ran += name }) }
		a, b, e := cuda.Must(dev.NewStream()), cuda.Must(dev.NewStream()), cuda.Must(dev.NewEvent())
		note(a, "1")
		cuda.Check(a.Record(e))
		note(a, "2")
		note(b, "x")
		cuda.Check(b.Wait(e))
		note(b, "y")
		cuda.Check(errors.Join(a.Close(), b.Close(), e.Close()))
		return ran
	}
	var seen []string
	for seed := range uint64(300) {
		if seen = append(seen, order(seed)); seen[seed] != order(seed) {
			t.Fatalf("seed %d gave two orders", seed)
		}
	}
	slices.Sort(seen)
	if got, want := fmt.Sprint(slices.Compact(seen)), "[12xy 1x2y 1xy2 x12y x1y2]"; got != want {
		t.Errorf("the orders are %s, want %s", got, want)
	}
}

func TestSparseMemoryActsAsBytes(t *testing.T) {
	const size = 200
	dev, _ := cudatest.Sim(t, sim.Config{})
	launch, s := launcher(t, dev), cuda.Must(dev.NewStream())
	defer s.Close()
	model, got := make([]byte, size), make([]byte, size)
	b := cuda.Must(cuda.AllocCopy(dev, cuda.DeviceMemory, model))
	defer func() { cuda.Check(b.Free()) }()
	span, random := cuda.Must(b.Span()), rand.New(rand.NewPCG(1, 1))
	for step := range 3000 {
		n := 1 + random.IntN(40)
		to, from, word := random.IntN(size-n), random.IntN(size-n), random.Uint64()
		dst := cuda.Must(span.Sub(to, n))
		switch kind := random.IntN(4); {
		case kind == 0:
			for i := range n {
				model[to+i] = byte(word >> ((to + i) % 8 * 8))
			}
			launch(s, func(mem cuda.TwinMemory) {
				if mem.Fill(dst.Addr(), int64(n), word); mem.Mismatch(dst.Addr(), int64(n), word) != -1 || mem.Mismatch(dst.Addr(), int64(n), ^word) != 0 {
					t.Errorf("step %d: Mismatch disagrees with Fill", step)
				}
			})
		case kind == 1:
			model[to+n-1]++
			launch(s, func(mem cuda.TwinMemory) { cuda.TwinSlice[byte](mem, dst.Addr(), n)[n-1]++ })
		case to+n <= from || from+n <= to:
			copy(model[to:], model[from:from+n])
			cuda.Check(cuda.Copy(s, dst, cuda.Must(span.Sub(from, n))))
		}
		if cuda.Check(errors.Join(b.Download(s, got), s.Synchronize())); !bytes.Equal(got, model) {
			t.Fatalf("step %d:\ngot  %x\nwant %x", step, got, model)
		}
	}
}

func TestOverrunFailsEveryLaterCall(t *testing.T) {
	dev, machine := cudatest.Sim(t, sim.Config{Lazy: true})
	launch, s := launcher(t, dev), cuda.Must(dev.NewStream())
	b := cuda.Must(dev.Alloc(cuda.DeviceMemory, 100, 1))
	if leaks := machine.Leaks(); len(leaks) != 3 {
		t.Errorf("Leaks is %q, want the block, the module and the stream", leaks)
	}
	launch(s, func(mem cuda.TwinMemory) { cuda.TwinSlice[byte](mem, b.Addr(), 101) })
	for _, err := range []error{s.Close(), dev.Synchronize(), dev.Free(b)} {
		if !errors.Is(err, cuda.ErrIllegalAddress) {
			t.Errorf("got %v, want an illegal address", err)
		}
	}
}

func Example() {
	machine := sim.New(sim.Config{Memory: 80 << 30})
	dev := cuda.Must(machine.Open(0))
	defer dev.Close()

	cuda.Must(dev.Alloc(cuda.DeviceMemory, 64<<30, 256)) // takes no RAM
	machine.FailCall(1, cuda.ErrOutOfMemory)
	_, err := dev.Alloc(cuda.DeviceMemory, 1, 256)
	fmt.Println(errors.Is(err, cuda.ErrOutOfMemory), len(machine.Leaks()))
	// Output: true 1
}
