//nolint:errcheck // examples defer Free as programs do
package cuda_test

import (
	"fmt"
	"os"

	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/cuda"
	"github.com/wsplan/wsplan/cuda/sim"
)

func Example() {
	dev := cuda.Must(sim.New(sim.Config{}).Open(0)) // or driver.Open(0)
	defer dev.Close()
	stream := cuda.Must(dev.NewStream())
	defer stream.Close()

	weights := cuda.Must(cuda.AllocCopy(dev.Pool("model"), cuda.DeviceMemory, []float32{1, 2, 3}))
	defer weights.Free()
	cuda.Check(weights.UploadAt(stream, 1, []float32{20}))
	result := make([]float32, weights.Len())
	cuda.Check(weights.Download(stream, result))
	cuda.Check(stream.Synchronize())

	fmt.Println(result)
	cuda.Check(dev.Ledger().WriteTable(os.Stdout))
	// Output:
	// [1 20 3]
	// memory  GPU  pool     current  peak
	// device  0    "model"  12 B     12 B
	// device  0    all      12 B     12 B
	// device  all  all      12 B     12 B
}

func ExampleCarver() {
	dev := cuda.Must(sim.New(sim.Config{}).Open(0))
	defer dev.Close()

	carve := func(c *cuda.Carver) (cuda.Span[float32], cuda.Span[int32]) {
		return cuda.Must(cuda.Take[float32](c, 1000)), cuda.Must(cuda.Take[int32](c, 10))
	}
	var estimate cuda.Carver
	carve(&estimate)
	workspace := cuda.Must(cuda.NewWorkspace(dev, req.Set{Device: estimate.Need()}))
	defer workspace.Free()
	scores, kept := carve(cuda.NewCarver(workspace.Blocks().Device))

	fmt.Println(estimate.Need().Size, kept.Addr()-scores.Addr())
	// Output: 4352 4096
}

func ExampleCache() {
	dev := cuda.Must(sim.New(sim.Config{}).Open(0))
	defer dev.Close()
	stream := cuda.Must(dev.NewStream())
	defer stream.Close()

	cache := cuda.Must(cuda.NewCache(dev.Pool("scratch"), 256<<20))
	defer cache.Close()
	for _, n := range []int{1000, 900, 1020} {
		points := cuda.Must(cuda.Alloc[float32](cache.On(stream), cuda.DeviceMemory, n))
		cuda.Check(points.Zero(stream))
		cuda.Check(points.Free()) // no wait, though the work is still queued
	}

	fmt.Println(dev.Pool("scratch").Usage(cuda.DeviceMemory).Peak)
	// Output: 4096
}

func ExampleKernel() {
	dev := cuda.Must(sim.New(sim.Config{}).Open(0))
	defer dev.Close()
	stream := cuda.Must(dev.NewStream())
	defer stream.Close()
	numbers := cuda.Must(cuda.AllocCopy(dev, cuda.DeviceMemory, []uint32{1, 2, 3}))
	defer numbers.Free()
	ptx := testPTX // PTX text with the kernel add(unsigned *dst, unsigned *src, unsigned n, unsigned k)

	module := cuda.Must(dev.LoadModule(ptx))
	defer module.Close()
	add := cuda.Must(module.Kernel("add", func(mem cuda.TwinMemory, args []uint64) {
		dst, src := cuda.TwinSlice[uint32](mem, args[0], int(args[2])), cuda.TwinSlice[uint32](mem, args[1], int(args[2]))
		for i := range dst {
			dst[i] = src[i] + uint32(args[3])
		}
	}))
	at := cuda.Must(numbers.Span()).Addr()
	cuda.Check(add.Launch(stream, cuda.Grid{Blocks: cuda.Dim{X: 1}, Threads: cuda.Dim{X: 256}}, at, at, 3, 10))
	cuda.Check(stream.Synchronize())

	result := make([]uint32, 3)
	cuda.Check(numbers.Download(nil, result))
	fmt.Println(result)
	// Output: [11 12 13]
}
