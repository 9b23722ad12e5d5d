package cuda_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/wsplan/wsplan/cuda"
	"github.com/wsplan/wsplan/cuda/cudatest"
)

// The tests that go through cudatest.Each are the conformance suite: the simulator and the driver pass the same ones.
func TestMain(m *testing.M) { cudatest.Main(m) }

var memories = []cuda.Memory{cuda.DeviceMemory, cuda.PinnedMemory, cuda.ManagedMemory, cuda.HostMemory}

const testPTX = `
.version 6.0
.target sm_50
.address_size 64

// .entry commented(.param .u64 out)
.visible .entry add(.param .u64 p_dst, .param .u64 p_src, .param .u32 p_n, .param .u32 p_k)
{
	.reg .pred %p;
	.reg .u32 %i, %n, %k, %v;
	.reg .u64 %dst, %src;
	ld.param.u64 %dst, [p_dst];
	ld.param.u64 %src, [p_src];
	ld.param.u32 %n, [p_n];
	ld.param.u32 %k, [p_k];
	mov.u32 %i, %ctaid.x;
	mov.u32 %v, %tid.x;
	mad.lo.u32 %i, %i, 256, %v;
	setp.ge.u32 %p, %i, %n;
	@%p ret;
	mad.wide.u32 %src, %i, 4, %src;
	mad.wide.u32 %dst, %i, 4, %dst;
	ld.u32 %v, [%src];
	add.u32 %v, %v, %k;
	st.u32 [%dst], %v;
	ret;
}

.visible .entry stall()
{
	.reg .pred %p;
	.reg .u64 %until, %now;
	mov.u64 %now, %clock64;
	add.u64 %until, %now, 100000000;
LOOP:
	mov.u64 %now, %clock64;
	setp.lt.u64 %p, %now, %until;
	@%p bra LOOP;
	ret;
}
`

func addTwin(mem cuda.TwinMemory, args []uint64) {
	src := cuda.TwinSlice[uint32](mem, args[1], int(args[2]))
	for i, dst := 0, cuda.TwinSlice[uint32](mem, args[0], len(src)); i < len(src); i++ {
		dst[i] = src[i] + uint32(args[3])
	}
}

// A rig is a device with two streams and the test kernels. What it makes lasts until the test ends.
type rig struct {
	*testing.T
	dev              *cuda.Device
	a, b             *cuda.Stream
	module           *cuda.Module
	adding, stalling *cuda.Kernel
}

func each(t *testing.T, test func(r rig)) {
	cudatest.Each(t, func(t *testing.T, dev *cuda.Device) { test(newRig(t, dev)) })
}

func newRig(t *testing.T, dev *cuda.Device) rig {
	r := rig{T: t, dev: dev, a: cuda.Must(dev.NewStream()), b: cuda.Must(dev.NewStream()), module: cuda.Must(dev.LoadModule(testPTX))}
	r.adding = cuda.Must(r.module.Kernel("add", addTwin))
	r.stalling = cuda.Must(r.module.Kernel("stall", func(cuda.TwinMemory, []uint64) {}))
	t.Cleanup(func() { r.ok(errors.Join(r.a.Close(), r.b.Close(), r.module.Close())) })
	return r
}

// add queues dst[i] = src[i] + k.
func (r rig) add(s *cuda.Stream, dst, src cuda.Span[uint32], k uint32) {
	r.Helper()
	grid := cuda.Grid{Blocks: cuda.Dim{X: src.Len()/256 + 1}, Threads: cuda.Dim{X: 256}}
	r.ok(r.adding.Launch(s, grid, dst.Addr(), src.Addr(), uint64(src.Len()), uint64(k)))
}

var oneThread = cuda.Grid{Blocks: cuda.Dim{X: 1}, Threads: cuda.Dim{X: 1}}

// stall holds a GPU's stream up for about 50 ms, so that a missing wait shows.
func (r rig) stall(s *cuda.Stream) { r.ok(r.stalling.Launch(s, oneThread)) }

func (r rig) buffer(m cuda.Memory, data []uint32) (*cuda.Buffer[uint32], cuda.Span[uint32]) {
	b := cuda.Must(cuda.AllocCopy(r.dev, m, data))
	r.Cleanup(func() { r.ok(b.Free()) })
	return b, cuda.Must(b.Span())
}

func (r rig) event() *cuda.Event {
	e := cuda.Must(r.dev.NewEvent())
	r.Cleanup(func() { r.ok(e.Close()) })
	return e
}

func (r rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r rig) fails(err, want error, says ...string) {
	r.Helper()
	if !errors.Is(err, want) {
		r.Fatalf("got the error %v, want %v", err, want)
	}
	for _, text := range says {
		if !strings.Contains(err.Error(), text) {
			r.Errorf("%q does not say %q", err, text)
		}
	}
}

func (r rig) holds(b *cuda.Buffer[uint32], want ...uint32) {
	r.Helper()
	got := make([]uint32, b.Len())
	r.ok(b.Download(nil, got))
	if !slices.Equal(got, want) {
		r.Fatalf("the buffer holds %v, want %v", got[:min(len(got), 8)], want[:min(len(want), 8)])
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func count(from uint32, n int) []uint32 {
	s := make([]uint32, n)
	for i := range s {
		s[i] = from + uint32(i)
	}
	return s
}
