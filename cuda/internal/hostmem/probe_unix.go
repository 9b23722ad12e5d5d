//go:build unix

package hostmem

import "syscall"

// probe reports whether the system would grant size bytes.
func probe(size int64) error {
	b, err := syscall.Mmap(-1, 0, int(size), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		return err
	}
	return syscall.Munmap(b)
}
