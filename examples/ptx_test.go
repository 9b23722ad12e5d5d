package examples

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/wsplan/wsplan/cuda"
)

// The oldest supported driver is that of CUDA 11.4, which loads PTX up to 7.4.
func TestPTXLoadsOnTheOldestDriver(t *testing.T) {
	oldEnough := regexp.MustCompile(`(?m)^\.version ([1-6]\.\d|7\.[0-4])\b`)
	paths := cuda.Must(filepath.Glob("*/*.ptx"))
	if len(paths) == 0 {
		t.Fatal("the examples have no PTX")
	}
	for _, path := range append(paths, "../arena/internal/pattern/pattern.ptx") {
		if !oldEnough.Match(cuda.Must(os.ReadFile(path))) {
			t.Errorf("%s is not PTX 7.4 or older", path)
		}
	}
}
