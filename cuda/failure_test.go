package cuda_test

import (
	"errors"
	"testing"

	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/cuda"
	"github.com/wsplan/wsplan/cuda/cudatest"
)

// Each scenario goes on after a failure wherever it can, so that later calls meet what the failure left.
func TestEveryDriverFailureLeaksNothing(t *testing.T) {
	for name, scenario := range map[string]func(*cuda.Device, *cuda.Stream, *cuda.Stream) error{
		"buffers": failBuffers, "array": failArray, "workspace": failWorkspace, "cache": failCache, "graph": failGraph,
	} {
		t.Run(name, func(t *testing.T) {
			cudatest.FailEach(t, func(dev *cuda.Device) error {
				a, errA := dev.NewStream()
				b, errB := dev.NewStream()
				err := errors.Join(errA, errB)
				if err == nil {
					err = scenario(dev, a, b)
				}
				return errors.Join(err, a.Close(), b.Close())
			})
		})
	}
}

func failBuffers(dev *cuda.Device, s, _ *cuda.Stream) error {
	for _, m := range memories {
		b, err := cuda.AllocCopy(dev, m, count(0, 8))
		if err != nil {
			return err
		}
		if err := errors.Join(b.Upload(s, count(1, 8)), b.Zero(s), b.Download(s, count(0, 8)), b.Resize(20), b.Realloc(0), b.Upload(s, count(0, 3)), b.Free()); err != nil {
			return err
		}
	}
	return nil
}

func failArray(dev *cuda.Device, s, _ *cuda.Stream) error {
	a, err := dev.Pool("arrays").NewArray(cuda.ArrayDesc{Width: 2, Height: 2, Format: cuda.Int32, Channels: 1})
	if err != nil {
		return err
	}
	data := cuda.Must(cuda.SpanOf(count(0, 4))).Block()
	return errors.Join(a.CopyFrom(nil, data, 0), a.CopyTo(s, data, 0), a.Free())
}

func failWorkspace(dev *cuda.Device, a, b *cuda.Stream) error {
	need := req.Block{Size: 100, Align: 1024}
	w, err := cuda.NewWorkspace(dev, req.Set{Device: need, Pinned: need, Host: need})
	if err != nil {
		return err
	}
	for _, m := range req.Memories() {
		err = errors.Join(err, errorOf(w.Acquire(m, nil)), w.Release(m, a), errorOf(w.Acquire(m, b)))
	}
	return errors.Join(err, w.Free())
}

func failCache(dev *cuda.Device, a, b *cuda.Stream) (err error) {
	c := cuda.Must(cuda.NewCache(dev, 4096))
	for _, size := range []int64{1024, 2048, 8192} {
		for _, m := range []cuda.Memory{cuda.DeviceMemory, cuda.PinnedMemory} {
			for _, s := range []*cuda.Stream{a, b} {
				block, allocErr := c.On(s).Alloc(m, size, 256)
				err = errors.Join(err, allocErr, c.On(s).Free(block))
			}
		}
	}
	return errors.Join(err, c.Close())
}

func failGraph(dev *cuda.Device, s, _ *cuda.Stream) (err error) {
	module, err := dev.LoadModule(testPTX)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, module.Close()) }()
	k, err := module.Kernel("stall", func(cuda.TwinMemory, []uint64) {})
	if err != nil {
		return err
	}
	g, err := s.Capture(func() error { return k.Launch(s, oneThread) })
	if err != nil {
		return err
	}
	return errors.Join(g.Launch(s), s.Synchronize(), g.Close())
}
