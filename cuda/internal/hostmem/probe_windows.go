package hostmem

import "golang.org/x/sys/windows"

// probe reports whether the system would grant size bytes.
func probe(size int64) error {
	addr, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_RESERVE|windows.MEM_COMMIT, windows.PAGE_READWRITE)
	if err != nil {
		return err
	}
	return windows.VirtualFree(addr, 0, windows.MEM_RELEASE)
}
