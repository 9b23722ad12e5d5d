package driver_test

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"github.com/wsplan/wsplan/cuda"
	"github.com/wsplan/wsplan/cuda/cudatest"
	"github.com/wsplan/wsplan/cuda/driver"
)

func TestMain(m *testing.M) { cudatest.Main(m) }

func TestGPUThatIsNotThere(t *testing.T) {
	for _, ordinal := range []int{-1, 1000} {
		if _, err := driver.Open(ordinal); !errors.Is(err, cuda.ErrNoDevice) && !errors.Is(err, cuda.ErrInvalidDevice) {
			t.Errorf("GPU %d: %v", ordinal, err)
		}
	}
}

func TestThreadKeepsItsContext(t *testing.T) {
	dev := cudatest.GPU(t)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	use := func(dev *cuda.Device, want uintptr) {
		t.Helper()
		cuda.Check(cuda.Must(cuda.AllocCopy(dev, cuda.DeviceMemory, []byte{1})).Free())
		_, failure := dev.Alloc(cuda.DeviceMemory, 1<<42, 1)
		var current uintptr
		driver.FindBare("cuCtxGetCurrent").Call(uintptr(unsafe.Pointer(&current)))
		if current != want || failure == nil {
			t.Errorf("the thread's context is %#x after %v, want %#x", current, failure, want)
		}
	}
	use(dev, 0)
	if _, err := driver.OpenCurrent(); !errors.Is(err, cuda.Code(201)) {
		t.Errorf("OpenCurrent with no context: %v", err)
	}

	var own uintptr
	driver.FindBare("cuCtxCreate_v2").Call(uintptr(unsafe.Pointer(&own)), 0, 0)
	defer driver.FindBare("cuCtxDestroy_v2").Call(own)
	use(dev, own)
	borrowed := cuda.Must(driver.OpenCurrent())
	use(borrowed, own)
	if err := borrowed.Close(); err != nil || borrowed.Handle() != own || dev.Handle() == own {
		t.Errorf("%v; the contexts are %#x and %#x beside the thread's %#x", err, borrowed.Handle(), dev.Handle(), own)
	}
	if err := borrowed.Synchronize(); !errors.Is(err, cuda.Code(709)) || !errors.Is(err, cuda.ErrFreed) {
		t.Errorf("a closed device gives %v", err)
	}
}

func TestErrorTexts(t *testing.T) {
	_, err := cudatest.GPU(t).LoadModule(".version 6.0\n.target sm_50\n.address_size 64\n.entry k() { frobnicate; }")
	if err == nil || !strings.Contains(err.Error(), "frobnicate") {
		t.Errorf("%v does not quote the compiler", err)
	}
	if err := driver.Describe(54321); !strings.Contains(err.Error(), "CUDA error 54321") {
		t.Errorf("an unknown code gives %v", err)
	}
}

func Example() {
	dev, err := driver.Open(0)
	if errors.Is(err, cuda.ErrNoDevice) {
		fmt.Println("no GPU:", err)
		return
	}
	cuda.Check(err)
	defer dev.Close()
	fmt.Println(dev.Name())
}
