package cuda_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/wsplan/wsplan/cuda"
	"github.com/wsplan/wsplan/cuda/cudatest"
	"github.com/wsplan/wsplan/cuda/sim"
)

func TestCountersOnTwoDevices(t *testing.T) {
	first, machine := cudatest.Sim(t, sim.Config{Devices: 2})
	second, l := cuda.Must(machine.Open(1)), first.Ledger()
	hold := func(dev *cuda.Device, pool string, m cuda.Memory, n int) *cuda.Buffer[byte] {
		b := cuda.Must(cuda.Alloc[byte](dev.Pool(pool), m, n))
		t.Cleanup(func() { cuda.Check(b.Free()) })
		return b
	}
	cuda.Check(hold(first, "frames", cuda.DeviceMemory, 4000).Free())
	hold(first, "frames", cuda.DeviceMemory, 100)
	hold(first, "weights", cuda.DeviceMemory, 20)
	hold(second, "frames", cuda.DeviceMemory, 5000)
	hold(second, "frames", cuda.PinnedMemory|cuda.Portable, 3)

	equal(t, "GPU 0", l.ByDevice(0, cuda.DeviceMemory), cuda.Usage{Current: 120, Peak: 4000})
	equal(t, "GPU 1", l.ByDevice(1, cuda.DeviceMemory), cuda.Usage{Current: 5000, Peak: 5000})
	equal(t, "frames", l.ByName("frames", cuda.DeviceMemory), cuda.Usage{Current: 5100, Peak: 5100})
	equal(t, "frames on GPU 0", first.Pool("frames").Usage(cuda.DeviceMemory), cuda.Usage{Current: 100, Peak: 4000})
	equal(t, "the total", l.Total(cuda.DeviceMemory), cuda.Usage{Current: 5120, Peak: 5120})
	equal(t, "pinned memory on GPU 0", l.ByDevice(0, cuda.PinnedMemory), cuda.Usage{})
	equal(t, "all pinned memory", l.Total(cuda.PinnedMemory), cuda.Usage{Current: 3, Peak: 3})
	free, total, _ := second.MemInfo()
	equal(t, "what GPU 1 has in use", total-free, 5000)
}

func nextLine() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", file, line+1)
}

func TestLeakReportTraceAndExpvar(t *testing.T) {
	each(t, func(r rig) {
		var trace strings.Builder
		l := r.dev.Ledger()
		l.SetDebug(true)
		l.SetLogger(slog.New(slog.NewTextHandler(&trace, &slog.HandlerOptions{Level: slog.LevelDebug})))
		defer l.SetDebug(false)
		defer l.SetLogger(nil)

		site := nextLine()
		b := cuda.Must(cuda.Alloc[float32](r.dev.Pool("watched"), cuda.PinnedMemory, 512))
		equal(r, "the leak report", fmt.Sprint(l.Live()), `[2 KiB of pinned memory in pool "watched" on GPU 0, allocated at `+site+"]")
		var published fmt.Stringer = l // all that an expvar.Var is; importing that would compile net/http
		const row = `{"pool":"watched","gpu":0,"memory":"pinned","current":2048,"peak":2048}`
		if text := published.String(); !json.Valid([]byte(text)) || !strings.Contains(text, row) {
			r.Errorf("%s lacks %s", text, row)
		}
		r.ok(b.Free())
		for _, event := range []string{"alloc", "free"} {
			equal(r, "the lines for "+event, strings.Count(trace.String(), `msg="cuda `+event+`" pool=watched gpu=0 memory=pinned bytes=2048`), 1)
		}
	})
}

func TestOutOfMemoryExplainsItself(t *testing.T) {
	each(t, func(r rig) {
		held := cuda.Must(cuda.Alloc[byte](r.dev.Pool("weights"), cuda.DeviceMemory, 3<<20))
		defer func() { cuda.Check(held.Free()) }()
		site := nextLine()
		_, err := cuda.Alloc[byte](r.dev.Pool("greedy"), cuda.DeviceMemory, 1<<42)
		err = fmt.Errorf("loading the model: %w", err)
		r.fails(err, cuda.ErrOutOfMemory, `pool "greedy" asked for 4 TiB of device memory`, " free of ", `"weights" holds 3 MiB`, filepath.Base(site))
		e, _ := errors.AsType[*cuda.Error](err)
		equal(r, "the error", fmt.Sprintf("%s %s %d %s:%d", e.Call, e.Name, e.Code, e.File, e.Line), "cuMemAlloc CUDA_ERROR_OUT_OF_MEMORY 2 "+site)

		r.fails(held.Resize(1<<42), cuda.ErrOutOfMemory)
		equal(r, "the length after a failed resize", held.Len(), 3<<20)
		defer func() { r.fails(recover().(error), cuda.ErrOutOfMemory) }()
		cuda.Must(cuda.Alloc[byte](r.dev, cuda.DeviceMemory, 1<<42))
	})
}

// A context that is destroyed takes what leaked with it, and the next one may hand out the same addresses.
func TestStaleEntryGivesWayToANewAllocation(t *testing.T) {
	twin, _ := cudatest.Sim(t, sim.Config{})
	first := cuda.Must(twin.Alloc(cuda.DeviceMemory, 100, 1))
	cuda.Check(twin.Free(first))

	dev, _ := cudatest.Sim(t, sim.Config{})
	cuda.Check(dev.Pool("gone").Adopt(first))
	b := cuda.Must(dev.Alloc(cuda.DeviceMemory, 40, 1))
	equal(t, "the address", b.Addr(), first.Addr())
	equal(t, "the bytes counted", dev.Ledger().Total(cuda.DeviceMemory).Current, 40)
	rig{T: t}.ok(dev.Free(b))
}
