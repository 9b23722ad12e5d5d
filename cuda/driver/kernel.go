package driver

import (
	"errors"
	"runtime"
	"sync"
	"unsafe"

	"github.com/wsplan/wsplan/cuda/internal/backend"
)

func cString(s string) *byte { return &append([]byte(s), 0)[0] }

func (d *device) LoadModule(ptx string) (h backend.Handle, err error) {
	const errorLogBuffer, errorLogSize = 5, 6
	log := new([4096]byte)
	var pinner runtime.Pinner
	pinner.Pin(log)
	defer pinner.Unpin()
	options := [...]int32{errorLogBuffer, errorLogSize}
	values := [...]uintptr{uintptr(unsafe.Pointer(log)), uintptr(len(log))}
	err = d.callPointers(cuModuleLoadDataEx, uintptr(unsafe.Pointer(&h)), uintptr(unsafe.Pointer(cString(ptx))),
		uintptr(len(options)), uintptr(unsafe.Pointer(&options)), uintptr(unsafe.Pointer(&values)))
	if failed, ok := errors.AsType[*backend.Error](err); ok && log[0] != 0 {
		failed.Text += ": " + untilNUL(log[:])
	}
	return h, err
}

func (d *device) Kernel(module backend.Handle, name string, _ backend.Twin) (h backend.Handle, err error) {
	err = d.callPointers(cuModuleGetFunction, uintptr(unsafe.Pointer(&h)), module, uintptr(unsafe.Pointer(cString(name))))
	return h, err
}

// kernelArgs is the array of pointers to arguments that cuLaunchKernel takes.
// A parameter narrower than 8 bytes reads the low bytes of its value.
type kernelArgs struct {
	values   [backend.MaxArgs]uint64
	pointers [backend.MaxArgs]uintptr
}

var kernelArgsPool = sync.Pool{New: func() any { return new(kernelArgs) }}

func (d *device) Launch(stream backend.Handle, l backend.Launch) error {
	args := kernelArgsPool.Get().(*kernelArgs)
	for i, v := range l.Args[:l.NumArgs] {
		args.values[i] = v
		args.pointers[i] = uintptr(unsafe.Pointer(&args.values[i]))
	}
	err := d.call(cuLaunchKernel, l.Kernel,
		uintptr(l.Grid[0]), uintptr(l.Grid[1]), uintptr(l.Grid[2]),
		uintptr(l.Block[0]), uintptr(l.Block[1]), uintptr(l.Block[2]),
		uintptr(l.Shared), stream, uintptr(unsafe.Pointer(&args.pointers)), 0)
	kernelArgsPool.Put(args)
	return err
}
