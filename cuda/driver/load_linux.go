package driver

import "github.com/ebitengine/purego"

// openLibrary loads the driver and returns a function that finds its symbols.
func openLibrary() (func(name string) (uintptr, error), error) {
	lib, err := purego.Dlopen("libcuda.so.1", purego.RTLD_NOW|purego.RTLD_GLOBAL)
	if err != nil {
		return nil, err
	}
	return func(name string) (uintptr, error) { return purego.Dlsym(lib, name) }, nil
}

func callC(fn uintptr, args []uintptr) int {
	result, _, _ := purego.SyscallN(fn, args...)
	return int(int32(result))
}
