// Package cudatest opens devices for tests, and fails a test that leaks on them.
package cudatest

import (
	"errors"
	"os"
	"testing"

	"github.com/wsplan/wsplan/cuda"
	"github.com/wsplan/wsplan/cuda/driver"
	"github.com/wsplan/wsplan/cuda/sim"
)

// GPU opens GPU 0 until the test ends. On a machine with none it skips the test,
// or fails it if WSPLAN_REQUIRE_GPU is 1. Tests that use it must not run in parallel.
func GPU(t testing.TB) *cuda.Device {
	t.Helper()
	dev, err := driver.Open(0)
	if errors.Is(err, cuda.ErrNoDevice) && os.Getenv("WSPLAN_REQUIRE_GPU") != "1" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	before := len(dev.Ledger().Live())
	closeAtEnd(t, dev, before)
	return dev
}

// Sim opens GPU 0 of a new simulated machine until the test ends.
func Sim(t testing.TB, c sim.Config) (*cuda.Device, *sim.Machine) {
	t.Helper()
	m := sim.New(c)
	dev, err := m.Open(0)
	if err != nil {
		t.Fatal(err)
	}
	closeAtEnd(t, dev, 0)
	t.Cleanup(func() {
		if leaks := m.Leaks(); len(leaks) > 0 {
			t.Errorf("left on the simulator: %q", leaks)
		}
	})
	return dev, m
}

// Each runs test on a simulator that runs work at random, on one that runs it as late
// as it can, and on the GPU.
func Each(t *testing.T, test func(*testing.T, *cuda.Device)) {
	t.Helper()
	for name, c := range map[string]sim.Config{"sim": {Seed: 1}, "lazy": {Lazy: true}} {
		t.Run(name, func(t *testing.T) {
			dev, _ := Sim(t, c)
			test(t, dev)
		})
	}
	t.Run("gpu", func(t *testing.T) { test(t, GPU(t)) })
}

func closeAtEnd(t testing.TB, dev *cuda.Device, liveBefore int) {
	t.Cleanup(func() {
		if live := dev.Ledger().Live(); len(live) > liveBefore {
			t.Errorf("leaked: %v", live[liveBefore:])
		}
		if err := dev.Close(); err != nil {
			t.Error(err)
		}
	})
}
