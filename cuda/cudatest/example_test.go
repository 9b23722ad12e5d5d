package cudatest_test

import (
	"testing"

	"github.com/wsplan/wsplan/cuda"
	"github.com/wsplan/wsplan/cuda/cudatest"
)

// A test gives Each its body, and fails if that leaks on any of the devices.
func ExampleEach() {
	_ = func(t *testing.T) {
		cudatest.Each(t, func(t *testing.T, dev *cuda.Device) {
			b, err := cuda.Alloc[float32](dev, cuda.DeviceMemory, 1024)
			if err != nil {
				t.Fatal(err)
			}
			defer func() { cuda.Check(b.Free()) }()
		})
	}
}
