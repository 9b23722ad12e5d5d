// Package hostmem allocates aligned memory on the Go heap, where a stale slice cannot crash.
package hostmem

import (
	"fmt"
	"unsafe"
)

const (
	// probeAbove is the size from which the system is asked first: the Go runtime
	// ends the process when it cannot grow the heap.
	probeAbove = 64 << 20
	limit      = 1 << 46
)

// Alloc returns size zeroed bytes at a multiple of align, which is a power of two.
func Alloc(size, align int64) ([]byte, error) {
	if size > limit || align > limit {
		return nil, fmt.Errorf("%d bytes aligned to %d exceed the address space", size, align)
	}
	padded := size + align - 1
	if padded > probeAbove {
		if err := probe(padded); err != nil {
			return nil, err
		}
	}
	b := make([]byte, padded)
	skip := int64(-uintptr(unsafe.Pointer(unsafe.SliceData(b))) & uintptr(align-1))
	return b[skip : skip+size : skip+size], nil
}
