package driver_test

import (
	"math"
	"runtime"
	"testing"
	"time"
	"unsafe"

	"github.com/wsplan/wsplan/cuda"
	"github.com/wsplan/wsplan/cuda/cudatest"
	"github.com/wsplan/wsplan/cuda/driver"
)

// bareGPU gives the baselines their best case: a locked thread whose context is set once.
func bareGPU(b *testing.B) (*cuda.Device, *cuda.Stream) {
	dev := cudatest.GPU(b)
	runtime.LockOSThread()
	set, s := driver.FindBare("cuCtxSetCurrent"), cuda.Must(dev.NewStream())
	set.Call(dev.Handle())
	b.Cleanup(func() {
		cuda.Check(s.Close())
		set.Call(0)
		runtime.UnlockOSThread()
	})
	return dev, s
}

// An asyncPool is a pool of the driver's that never gives memory back, so that it stays warm.
type asyncPool struct {
	allocate, release *driver.Bare
	handle, result    uintptr
}

func newAsyncPool() *asyncPool {
	const releaseThreshold = 4
	p := &asyncPool{allocate: driver.FindBare("cuMemAllocAsync"), release: driver.FindBare("cuMemFreeAsync")}
	never := uint64(math.MaxUint64)
	driver.FindBare("cuDeviceGetDefaultMemPool").Call(uintptr(unsafe.Pointer(&p.handle)), 0)
	driver.FindBare("cuMemPoolSetAttribute").Call(p.handle, releaseThreshold, uintptr(unsafe.Pointer(&never)))
	return p
}

// poolCalls counts the allocations and frees that go past the ledger.
var poolCalls int

func (p *asyncPool) alloc(s *cuda.Stream, size int64) uint64 {
	poolCalls++
	p.allocate.CallNumbers(uintptr(unsafe.Pointer(&p.result)), uintptr(size), s.Handle())
	return uint64(p.result)
}

func (p *asyncPool) free(s *cuda.Stream, addr uint64) {
	poolCalls++
	p.release.CallNumbers(uintptr(addr), s.Handle())
}

func (p *asyncPool) trim(dev *cuda.Device) {
	cuda.Check(dev.Synchronize())
	driver.FindBare("cuMemPoolTrimTo").Call(p.handle, 0)
}

// race times ours and the baseline in turns, and returns the nanoseconds that one call of each takes.
func race(b *testing.B, batch int, ours, baseline func()) (oursNs, baselineNs float64) {
	var spent [2]time.Duration
	ours()
	baseline()
	for b.Loop() {
		for i, work := range [...]func(){ours, baseline} {
			start := time.Now()
			for range batch {
				work()
			}
			spent[i] += time.Since(start)
		}
	}
	b.ReportMetric(0, "ns/op")
	return float64(spent[0]) / float64(b.N*batch), float64(spent[1]) / float64(b.N*batch)
}

func BenchmarkWarmAllocateAndFree(b *testing.B) {
	const size = 1 << 20
	dev, s := bareGPU(b)
	cache, pool := cuda.Must(cuda.NewCache(dev, 1<<30)), newAsyncPool()
	defer cache.Close()
	defer pool.trim(dev)
	on := cache.On(s)
	ours, baseline := race(b, 1000,
		func() { cuda.Check(on.Free(cuda.Must(on.Alloc(cuda.DeviceMemory, size, 256)))) },
		func() { pool.free(s, pool.alloc(s, size)) })
	b.ReportMetric(ours, "cache-ns")
	b.ReportMetric(baseline, "pool-ns")
	b.ReportMetric(ours/baseline, "cache/pool")
}

func BenchmarkCopy(b *testing.B) {
	const device, pinned, host = cuda.DeviceMemory, cuda.PinnedMemory, cuda.HostMemory
	for _, size := range []struct {
		name  string
		bytes int
	}{{"1MiB", 1 << 20}, {"64MiB", 64 << 20}} {
		for _, c := range []struct {
			from, to cuda.Memory
			call     string
		}{
			{pinned, device, "cuMemcpyHtoDAsync_v2"},
			{device, pinned, "cuMemcpyDtoHAsync_v2"},
			{host, device, "cuMemcpyHtoDAsync_v2"},
			{device, host, "cuMemcpyDtoHAsync_v2"},
		} {
			b.Run(size.name+"/"+c.from.String()+"-to-"+c.to.String(), func(b *testing.B) {
				dev, s := bareGPU(b)
				filled := func(m cuda.Memory) cuda.Block {
					buffer := cuda.Must(cuda.Alloc[byte](dev, m, size.bytes))
					b.Cleanup(func() { cuda.Check(buffer.Free()) })
					cuda.Check(buffer.Zero(nil))
					return cuda.Must(buffer.Span())
				}
				src, dst := filled(c.from), filled(c.to)
				bareCopy, bareSync := driver.FindBare(c.call), driver.FindBare("cuStreamSynchronize")
				ours, baseline := race(b, 4, func() {
					cuda.Check(cuda.Copy(s, dst, src))
					cuda.Check(s.Synchronize())
				}, func() {
					bareCopy.CallNumbers(uintptr(dst.Addr()), uintptr(src.Addr()), uintptr(size.bytes), s.Handle())
					bareSync.CallNumbers(s.Handle())
				})
				b.ReportMetric(float64(size.bytes)/ours, "GB/s")
				b.ReportMetric(float64(size.bytes)/baseline, "bare-GB/s")
				b.ReportMetric(baseline/ours, "of-bare")
			})
		}
	}
}
