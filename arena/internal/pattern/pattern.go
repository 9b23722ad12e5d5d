// Package pattern fills memory with a repeated word and checks it, by kernel or on the CPU.
// Address a holds the word's little-endian byte a%8, so any part of a range can be checked alone.
package pattern

import (
	"bytes"
	_ "embed"
	"errors"
	"math"

	"github.com/wsplan/wsplan/cuda"
)

//go:embed pattern.ptx
var ptx string

// Kit is the kernels, loaded on one device, and the place where their checks report.
type Kit struct {
	module            *cuda.Module
	fill, check, spin *cuda.Kernel
	report            *cuda.Buffer[uint64]
	reportAddr        uint64
}

var noFailure = []uint64{0, math.MaxUint64}

// Load loads the kernels. Their report is counted in pool.
func Load(pool *cuda.Pool) (_ *Kit, err error) {
	k := new(Kit)
	defer func() {
		if err != nil {
			err = errors.Join(err, k.Close())
		}
	}()
	if k.module, err = pool.Device().LoadModule(ptx); err != nil {
		return nil, err
	}
	if k.fill, err = k.module.Kernel("fill", fillTwin); err != nil {
		return nil, err
	}
	if k.check, err = k.module.Kernel("check", checkTwin); err != nil {
		return nil, err
	}
	// One more op on the stream is one more chance for the simulator to run another.
	if k.spin, err = k.module.Kernel("spin", func(cuda.TwinMemory, []uint64) {}); err != nil {
		return nil, err
	}
	if k.report, err = cuda.AllocCopy(pool, cuda.DeviceMemory, noFailure); err != nil {
		return nil, err
	}
	report, err := k.report.Span()
	k.reportAddr = report.Addr()
	return k, err
}

// Close frees the kit, whose kernels must have finished.
func (k *Kit) Close() error {
	if k == nil {
		return nil
	}
	return errors.Join(k.report.Free(), k.module.Close())
}

func fillTwin(mem cuda.TwinMemory, args []uint64) { mem.Fill(args[0], int64(args[1]), args[2]) }

func checkTwin(mem cuda.TwinMemory, args []uint64) {
	at := mem.Mismatch(args[0], int64(args[1]), args[2])
	if at < 0 {
		return
	}
	report, id, origin := cuda.TwinSlice[uint64](mem, args[3], 2), args[4], args[5]
	if report[0] == 0 || report[0] == id {
		report[0], report[1] = id, min(report[1], origin+uint64(at))
	}
}

func gridFor(b cuda.Block) cuda.Grid {
	const threads, maxBlocks = 256, 4096
	return cuda.Grid{Blocks: cuda.Dim{X: min(b.Len()/(8*threads)+1, maxBlocks)}, Threads: cuda.Dim{X: threads}}
}

// Fill queues filling device or pinned memory.
func (k *Kit) Fill(s *cuda.Stream, b cuda.Block, word uint64) error {
	return k.fill.Launch(s, gridFor(b), b.Addr(), uint64(b.Size()), word)
}

// Check queues checking device or pinned memory. If it is the first check to fail, Failure
// returns id, which is not 0, and origin plus the offset of the first wrong byte.
func (k *Kit) Check(s *cuda.Stream, b cuda.Block, word, id uint64, origin int64) error {
	return k.check.Launch(s, gridFor(b), b.Addr(), uint64(b.Size()), word, k.reportAddr, id, uint64(origin))
}

// Spin queues a delay of so many GPU cycles.
func (k *Kit) Spin(s *cuda.Stream, cycles uint64) error {
	return k.spin.Launch(s, cuda.Grid{Blocks: cuda.Dim{X: 1}, Threads: cuda.Dim{X: 1}}, cycles)
}

// Failure returns the first check that has failed, or an id of 0.
// The position is final only once that check has finished.
func (k *Kit) Failure() (id uint64, position int64, err error) {
	var report [2]uint64
	err = k.report.Download(nil, report[:])
	return report[0], int64(report[1]), err
}

// Reset forgets a failure. No check may be under way.
func (k *Kit) Reset() error { return k.report.Upload(nil, noFailure) }

func byteAt(addr, word uint64) byte { return byte(word >> (addr % 8 * 8)) }

// FillNow fills host or pinned memory on the CPU.
func FillNow(b cuda.Block, word uint64) {
	data := b.Slice()
	filled := min(len(data), 8)
	for i := range filled {
		data[i] = byteAt(b.Addr()+uint64(i), word)
	}
	for filled < len(data) {
		filled += copy(data[filled:], data[:min(filled, 16<<10)]) // a source that stays in the cache
	}
}

// CheckNow returns the offset of the first wrong byte of host or pinned memory, or -1.
func CheckNow(b cuda.Block, word uint64) int64 {
	data := b.Slice()
	// Only the first word needs looking at if the rest repeats it.
	if len(data) > 8 && bytes.Equal(data[8:], data[:len(data)-8]) {
		data = data[:8]
	}
	for i, got := range data {
		if got != byteAt(b.Addr()+uint64(i), word) {
			return int64(i)
		}
	}
	return -1
}
