//go:build gorgonia

package gorgonia_test

import (
	"errors"
	"fmt"
	"runtime"
	"testing"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/wsplan/wsplan/cuda"
	"github.com/wsplan/wsplan/cuda/cudatest"
	"github.com/wsplan/wsplan/cuda/driver"
	"github.com/wsplan/wsplan/cuda/gorgonia"
)

func TestAllocatorWorksWithoutACurrentContext(t *testing.T) {
	dev := cudatest.GPU(t)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if _, err := gorgonia.Open(); err == nil {
		t.Error("opened a device on a thread with no context")
	}
	pool := dev.Pool("cu")
	from := gorgonia.Allocator(pool)
	for _, m := range []cuda.Memory{cuda.DeviceMemory, cuda.PinnedMemory} {
		b := cuda.Must(from.Alloc(m, 100, 1<<22))
		if b.Size() != 100 || b.Addr()%(1<<22) != 0 || pool.Usage(m).Current < 100 {
			t.Errorf("%d bytes of %s memory at %#x, counted as %+v", b.Size(), m, b.Addr(), pool.Usage(m))
		}
		cuda.Check(from.Free(b))
	}
	if _, err := from.Alloc(cuda.DeviceMemory, 1<<42, 1); !errors.Is(err, cuda.ErrOutOfMemory) {
		t.Errorf("got %v, want out of memory", err)
	}
	if left := cuda.Must(cu.CurrentContext()); left != (cu.CUContext{}) {
		t.Errorf("the thread was left with the context %v", left)
	}
}

// An application that starts with package cuda hands its context, memory, streams and events to cu.
func Example() {
	dev := cuda.Must(driver.Open(0))
	defer dev.Close()
	cuda.Check(gorgonia.Context(dev).Lock())
	defer runtime.UnlockOSThread()
	defer cu.SetCurrentContext(cu.CUContext{}) //nolint:errcheck // nothing is left to do

	stream, done := cuda.Must(dev.NewStream()), cuda.Must(dev.NewEvent())
	defer stream.Close()
	defer done.Close()
	b := cuda.Must(cuda.Alloc[uint32](gorgonia.Allocator(dev.Pool("cu")), cuda.DeviceMemory, 3))
	defer func() { cuda.Check(b.Free()) }()

	ptr, got := gorgonia.Ptr(cuda.Must(b.Span())), [3]uint32{}
	cuda.Check(cu.MemsetD32Async(ptr, 7, 3, gorgonia.Stream(stream)))
	cuda.Check(gorgonia.Event(done).Record(gorgonia.Stream(stream)))
	cuda.Check(done.Synchronize())
	cuda.Check(cu.MemcpyDtoH(unsafe.Pointer(&got), ptr, b.Size()))
	fmt.Println(got)
	// Output: [7 7 7]
}
