//go:build gorgonia

// Gorgonia launches a kernel through gorgonia.org/cu on planned offsets, and checks the result.
// It needs a GPU, cgo and CUDA 12 headers:
//
//	go run -tags gorgonia ./examples/gorgonia
package main

import (
	"context"
	_ "embed"
	"fmt"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/wsplan/wsplan/arena"
	"github.com/wsplan/wsplan/arena/executor"
	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/cuda"
	"github.com/wsplan/wsplan/cuda/gorgonia"
)

var (
	//go:embed squares.plan.json
	planFile []byte
	//go:embed square.ptx
	ptx string
)

func main() {
	// The application sets cu up as it always has.
	gpu := cuda.Must(cuda.Must(cu.GetDevice(0)).MakeContext(cu.SchedAuto))
	defer gpu.Destroy() //nolint:errcheck // the process is ending
	cuda.Check(gpu.Lock())
	square := cuda.Must(cuda.Must(cu.LoadData(ptx)).Function("square"))

	// The arena joins that context, and gets its device memory from cu.
	dev := cuda.Must(gorgonia.Open())
	defer dev.Close()
	a := cuda.Must(arena.Open(dev, cuda.Must(plan.Parse(planFile)), arena.WithAllocator(gorgonia.Allocator(dev.Pool("squares")))))
	defer a.Close()

	buffer := func(name string) *arena.Handle[uint32] { return cuda.Must(arena.Buffer[uint32](a, name)) }
	squaring := func(dst, src *arena.Handle[uint32]) executor.Func {
		// Stages run on the goroutine that calls Run, so cu finds its context.
		return func(_ context.Context, s executor.Stage) error {
			to, from := gorgonia.Ptr(dst.At(s.Frame)), gorgonia.Ptr(src.At(s.Frame))
			return square.Launch(src.Len(), 1, 1, 1, 1, 1, 0, gorgonia.Stream(s.Stream), []unsafe.Pointer{unsafe.Pointer(&to), unsafe.Pointer(&from)})
		}
	}
	numbers, second, fourth, eighth := buffer("numbers"), buffer("second"), buffer("fourth"), buffer("eighth")
	e := cuda.Must(executor.New(a, map[string]executor.Func{
		"first": squaring(second, numbers), "again": squaring(fourth, second), "last": squaring(eighth, fourth),
	}))

	const frames = 100
	values := make([]uint32, numbers.Len())
	fill := func(frame int) error {
		for i := range values {
			values[i] = uint32(frame + i)
		}
		return numbers.Upload(frame, values)
	}
	take := func(frame int) error {
		if err := eighth.Download(frame, values); err != nil {
			return err
		}
		for i, got := range values {
			if x := uint32(frame + i); got != x*x*x*x*x*x*x*x {
				return fmt.Errorf("%d to the eighth came out as %d", x, got)
			}
		}
		return nil
	}
	cuda.Check(e.Run(context.Background(), frames, fill, take))
	fmt.Printf("%d frames on the %s, in %d device bytes: all correct\n", frames, dev.Name(), a.Plan().Arenas.Device.Size)
}
