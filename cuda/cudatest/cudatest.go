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

// Main runs a package's tests from TestMain. It keeps the GPU's context alive between them, which
// saves making it anew for each, and destroys it at the end, where compute-sanitizer counts leaks.
func Main(m *testing.M) {
	if dev, err := driver.Open(0); err == nil {
		defer dev.Close()
	}
	m.Run()
}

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
	simulate := func(name string, c sim.Config) {
		t.Run(name, func(t *testing.T) {
			dev, _ := Sim(t, c)
			test(t, dev)
		})
	}
	simulate("sim", sim.Config{Seed: 1})
	simulate("lazy", sim.Config{Lazy: true})
	t.Run("gpu", func(t *testing.T) { test(t, GPU(t)) })
}

// FailEach runs work on new simulators, failing its first driver call, then its second, and so on.
// Each time, work must return that failure, leave nothing behind and leave the counters at zero.
func FailEach(t testing.TB, work func(*cuda.Device) error) {
	t.Helper()
	const injected = cuda.Code(999)
	for n := 1; ; n++ {
		m := sim.New(sim.Config{Seed: 1})
		dev, err := m.Open(0)
		if err != nil {
			t.Fatal(err)
		}
		start := m.Stats().Calls
		m.FailCall(n, injected)
		err = work(dev)
		reached := m.Stats().Calls-start >= n
		if reached && !errors.Is(err, injected) || !reached && err != nil {
			t.Fatalf("failing call %d: the error is %v", n, err)
		}
		if leaks := m.Leaks(); len(leaks) > 0 {
			t.Fatalf("failing call %d left %q after %v", n, leaks, err)
		}
		for _, memory := range []cuda.Memory{cuda.DeviceMemory, cuda.PinnedMemory, cuda.ManagedMemory, cuda.HostMemory} {
			if held := dev.Ledger().Total(memory).Current; held != 0 {
				t.Fatalf("failing call %d left %d bytes of %s memory counted after %v", n, held, memory, err)
			}
		}
		if !reached {
			return
		}
	}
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
