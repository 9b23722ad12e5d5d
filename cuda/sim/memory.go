package sim

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"sort"
	"unsafe"

	"github.com/wsplan/wsplan/cuda/internal/backend"
	"github.com/wsplan/wsplan/cuda/internal/hostmem"
)

// garbage is what new memory holds.
const garbage = 0xd1ce_f00d_badc_afe5

// A region is one allocation, tiled by runs in address order.
type region struct {
	addr   uint64
	size   int64
	memory backend.Memory
	gpu    int
	host   []byte // all of a region that the CPU can see
	runs   []run
}

// A run is the addresses [from, to). It holds data or, if that is nil, repeats word:
// address a then has the word's byte a%8.
type run struct {
	from, to uint64
	word     uint64
	data     []byte
}

func (r run) cut(from, to uint64) run {
	from, to = max(from, r.from), min(to, r.to)
	if r.data != nil {
		r.data = r.data[from-r.from : to-r.from]
	}
	r.from, r.to = from, to
	return r
}

func (r run) copyTo(dst []byte) {
	if r.data != nil {
		copy(dst, r.data)
	} else {
		repeat(dst[:r.to-r.from], r.from, r.word)
	}
}

// repeat fills dst, which lies at addr, with word.
func repeat(dst []byte, addr, word uint64) {
	var twice [16]byte
	binary.LittleEndian.PutUint64(twice[:], word)
	binary.LittleEndian.PutUint64(twice[8:], word)
	for n := copy(dst, twice[addr%8:][:8]); n < len(dst); {
		n += copy(dst[n:], dst[:n])
	}
}

// mismatch returns the first address of the run that differs from the repeated word.
func (r run) mismatch(word uint64) (uint64, bool) {
	size := r.to - r.from
	// Only the first word needs looking at if the rest repeats it.
	if r.data == nil || size > 8 && bytes.Equal(r.data[8:], r.data[:size-8]) {
		size = min(size, 8)
	}
	for i := range size {
		shift := (r.from + i) % 8 * 8
		got := byte(r.word >> shift)
		if r.data != nil {
			got = r.data[i]
		}
		if got != byte(word>>shift) {
			return r.from + i, true
		}
	}
	return 0, false
}

// overlapping returns the index range of the runs that touch [from, to).
func (r *region) overlapping(from, to uint64) (i, j int) {
	i = sort.Search(len(r.runs), func(i int) bool { return r.runs[i].to > from })
	for j = i; j < len(r.runs) && r.runs[j].from < to; j++ {
	}
	return i, j
}

func (r *region) replace(with run) {
	i, j := r.overlapping(with.from, with.to)
	pieces := make([]run, 0, 3)
	if first := r.runs[i]; first.from < with.from {
		pieces = append(pieces, first.cut(first.from, with.from))
	}
	pieces = append(pieces, with)
	if last := r.runs[j-1]; last.to > with.to {
		pieces = append(pieces, last.cut(with.to, last.to))
	}
	r.runs = slices.Replace(r.runs, i, j, pieces...)
}

func (r *region) read(dst []byte, from uint64) {
	to := from + uint64(len(dst))
	i, j := r.overlapping(from, to)
	for _, run := range r.runs[i:j] {
		run = run.cut(from, to)
		run.copyTo(dst[run.from-from:])
	}
}

// A fault is the panic with which a bad access stops the op that made it.
type fault struct {
	code int
	text string
}

// addressSpace holds every allocation of a machine. It implements backend.TwinMemory.
type addressSpace struct {
	regions []*region // in address order
	next    uint64    // how much of the device address range has been handed out
	lent    []run     // what Bytes has given to the running twin
}

// Device addresses lie above every host address, and are never reused.
const deviceBase = 1 << 62

// deviceAddress is aligned as CUDA promises and no better, with a gap before it.
func (s *addressSpace) deviceAddress(size int64) uint64 {
	const page = 4096
	addr := deviceBase + s.next + backend.BaseAlign
	s.next += (uint64(size)/page + 2) * page
	return addr
}

func (s *addressSpace) search(addr uint64) (int, bool) {
	return slices.BinarySearchFunc(s.regions, addr, func(r *region, addr uint64) int { return cmp.Compare(r.addr, addr) })
}

func (s *addressSpace) add(r *region) {
	r.runs = []run{{from: r.addr, to: r.addr + uint64(r.size), word: garbage, data: r.host}}
	i, _ := s.search(r.addr)
	s.regions = slices.Insert(s.regions, i, r)
}

// remove takes out the allocation of memory m that starts at addr, or returns nil.
func (s *addressSpace) remove(addr uint64, m backend.Memory) *region {
	i, ok := s.search(addr)
	if !ok || s.regions[i].memory != m {
		return nil
	}
	r := s.regions[i]
	s.regions = slices.Delete(s.regions, i, i+1)
	return r
}

// find returns the allocation that holds all of the range, or nil.
func (s *addressSpace) find(addr uint64, size int64) *region {
	i, ok := s.search(addr)
	if !ok {
		i--
	}
	if i < 0 || size < 0 {
		return nil
	}
	r := s.regions[i]
	if offset := addr - r.addr; offset > uint64(r.size) || size > r.size-int64(offset) {
		return nil
	}
	return r
}

func (s *addressSpace) mustFind(addr uint64, size int64) *region {
	r := s.find(addr, size)
	if r == nil {
		panic(&fault{backend.IllegalAddress, fmt.Sprintf("the %d bytes at %#x are not within one allocation", size, addr)})
	}
	return r
}

// Bytes turns a range into real bytes, which stay the range's storage.
func (s *addressSpace) Bytes(addr uint64, size int64) []byte {
	if size == 0 {
		return nil
	}
	r, to := s.mustFind(addr, size), addr+uint64(size)
	i, j := r.overlapping(addr, to)
	whole := r.runs[i].cut(addr, to)
	if j-i > 1 || whole.data == nil {
		s.refuseLent(addr, to)
		data, err := hostmem.Alloc(size+int64(addr%16), 16) // as aligned as the address is
		if err != nil {
			panic(&fault{backend.OutOfMemory, fmt.Sprintf("the simulator cannot hold %d bytes of data: %v", size, err)})
		}
		whole = run{from: addr, to: to, data: data[addr%16:]}
		r.read(whole.data, addr)
		r.replace(whole)
	}
	s.lent = append(s.lent, run{from: addr, to: to})
	return whole.data[:size:size]
}

// refuseLent stops a twin from moving storage that it still holds a slice of.
func (s *addressSpace) refuseLent(from, to uint64) {
	for _, l := range s.lent {
		if l.from < to && from < l.to {
			panic(&fault{backend.NotSupported, "a twin's ranges overlap in part: it must ask for the enclosing range first"})
		}
	}
}

func (s *addressSpace) Fill(addr uint64, size int64, word uint64) {
	if size == 0 {
		return
	}
	r, to := s.mustFind(addr, size), addr+uint64(size)
	if r.host != nil {
		repeat(r.host[addr-r.addr:][:size], addr, word)
		return
	}
	s.refuseLent(addr, to)
	r.replace(run{from: addr, to: to, word: word})
}

func (s *addressSpace) Mismatch(addr uint64, size int64, word uint64) int64 {
	if size == 0 {
		return -1
	}
	r, to := s.mustFind(addr, size), addr+uint64(size)
	i, j := r.overlapping(addr, to)
	for _, run := range r.runs[i:j] {
		if at, found := run.cut(addr, to).mismatch(word); found {
			return int64(at - addr)
		}
	}
	return -1
}

func (s *addressSpace) copy(dst, src backend.Ref, size int64) {
	switch {
	case dst.Host != nil && src.Host != nil:
		copy(unsafe.Slice((*byte)(dst.Host), size), unsafe.Slice((*byte)(src.Host), size))
	case dst.Host != nil:
		s.mustFind(src.Addr, size).read(unsafe.Slice((*byte)(dst.Host), size), src.Addr)
	case src.Host != nil:
		copy(s.Bytes(dst.Addr, size), unsafe.Slice((*byte)(src.Host), size))
	default:
		s.copyRuns(dst.Addr, src.Addr, size)
	}
}

// copyRuns copies within device memory, and keeps repeated words as they are.
func (s *addressSpace) copyRuns(dst, src uint64, size int64) {
	source, target := s.mustFind(src, size), s.mustFind(dst, size)
	i, j := source.overlapping(src, src+uint64(size))
	shift := dst - src
	for _, r := range slices.Clone(source.runs[i:j]) {
		r = r.cut(src, src+uint64(size))
		r.from, r.to = r.from+shift, r.to+shift
		if r.data != nil {
			copy(s.Bytes(r.from, int64(len(r.data))), r.data)
			continue
		}
		r.word = r.word<<(shift%8*8) | r.word>>(64-shift%8*8)
		target.replace(r)
	}
}
