package exercise

import (
	"context"
	"errors"
	"flag"
	"slices"
	"testing"

	"github.com/wsplan/wsplan/arena"
	"github.com/wsplan/wsplan/arena/internal/core"
	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/arena/verify"
	"github.com/wsplan/wsplan/cuda"
	"github.com/wsplan/wsplan/cuda/cudatest"
	"github.com/wsplan/wsplan/cuda/sim"
)

var randomPlans = flag.Uint64("plans", 100, "random plans for each device")

func TestMain(m *testing.M) { cudatest.Main(m) }

func detect(t testing.TB) *plan.Plan {
	t.Helper()
	p, err := plan.Load("../testdata/detect.plan.json")
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// runUnverified is Run without the verifier, so that a corrupt plan reaches the device.
func runUnverified(t *testing.T, dev *cuda.Device, p *plan.Plan, c core.Config, o Options) error {
	a, err := core.Open(dev, p, c)
	if err == nil {
		_, err = runAndClose(t.Context(), (*arena.Arena)(a), o)
	}
	return err
}

func TestSafePlansRaiseNoAlarm(t *testing.T) {
	var plans []*plan.Plan
	for seed := range *randomPlans {
		p := randomPlan(seed, "random", "")
		if seed%5 == 0 {
			p = cuda.Must(plan.Merge(p, randomPlan(^seed, "random", "other"), randomPlan(seed<<32+1, "third", "")))
		}
		plans = append(plans, p)
	}
	cudatest.Each(t, func(t *testing.T, dev *cuda.Device) {
		for seed, p := range plans {
			o := Options{Iterations: 2*p.Frames + 1, Seed: uint64(seed)}
			result, err := Run(t.Context(), dev, p, o)
			if err != nil || result.Frames != o.Iterations*len(p.Members()) {
				t.Fatalf("plan %d: %+v, %v", seed, result, err)
			}
			if seed%4 != 0 {
				continue
			}
			if err := runUnverified(t, dev, p, core.Config{Guarded: true}, o); err != nil {
				t.Fatalf("plan %d, guarded: %v", seed, err)
			}
		}
	})
}

// TestSafePlansRaiseNoAlarm would show little if the verifier refused every change to a random plan.
func TestRandomPlansShareBytesAndWeakenWaits(t *testing.T) {
	var shared, inPlace, byStream int
	for seed := range uint64(20) {
		p := randomPlan(seed, "random", "")
		for i, b := range p.Buffers {
			meets := func(a plan.Buffer) bool {
				return a.View == "" && a.Memory == b.Memory && a.Size > 0 && len(a.Offsets) > 0 && slices.Contains(b.Offsets, a.Offsets[0])
			}
			if b.View == "" && b.Size > 0 && slices.ContainsFunc(p.Buffers[:i], meets) {
				shared++
			}
			if b.InPlaceOf != "" && b.Size > 0 {
				inPlace++
			}
		}
		for _, s := range p.Stages {
			if len(s.Waits) > 0 && s.Waits[0].By == plan.ByStream {
				byStream++
			}
		}
	}
	if shared == 0 || inPlace == 0 || byStream == 0 {
		t.Errorf("%d buffers share bytes, %d are written in place, and %d waits are by a stream", shared, inPlace, byStream)
	}
}

func TestStateOfMergedPlans(t *testing.T) {
	for _, c := range []struct {
		name, profile string
		shared        bool
	}{{"detect", "edge", false}, {"other", "", true}} {
		first, second := detect(t), detect(t)
		second.Name, second.Profile = c.name, c.profile
		for _, p := range []*plan.Plan{first, second} {
			p.Format, bufferNamed(p, "tracks").Shared = 2, &c.shared
		}
		p := cuda.Must(plan.Merge(first, second))
		dev, _ := cudatest.Sim(t, sim.Config{})
		for _, guarded := range []bool{false, true} {
			a := cuda.Must(core.Open(dev, p, core.Config{Guarded: guarded}))
			if one := a.Members()[0].Buffer("tracks").At(0) == a.Members()[1].Buffer("tracks").At(0); one != c.shared {
				t.Errorf("shared: %v, guarded: %v, but one copy: %v", c.shared, guarded, one)
			}
			cuda.Check(a.Memory().Close())
		}
		if _, err := Run(t.Context(), dev, p, Options{Iterations: 8}); err != nil {
			t.Errorf("shared: %v: %v", c.shared, err)
		}
	}
}

// wantCaught corrupts the plan, and expects the verifier to refuse it and the patterns to fail in one of the buffers.
func wantCaught(t *testing.T, corrupt func(p *plan.Plan), buffers ...string) {
	p := detect(t)
	corrupt(p)
	cudatest.Each(t, func(t *testing.T, dev *cuda.Device) {
		_, err := Run(t.Context(), dev, p, Options{})
		if _, refused := errors.AsType[*verify.UnsafeError](err); !refused {
			t.Errorf("Run gave %v, want the verifier's refusal", err)
		}
		err = runUnverified(t, dev, p, core.Config{}, Options{Iterations: 2000})
		if e, ok := errors.AsType[*CorruptionError](err); !ok || !slices.Contains(buffers, e.Buffer) {
			t.Fatalf("got %v, want corruption in one of %q", err, buffers)
		}
		t.Log(err)
	})
}

func TestOverlapsAreCaught(t *testing.T) {
	wantCaught(t, func(p *plan.Plan) { bufferNamed(p, "convert:device").Offsets[0] = 8192 + 512 }, "rgb")
	wantCaught(t, func(p *plan.Plan) { bufferNamed(p, "infer:device").Offsets[0] = 19200 }, "tracks", "infer:device")
	wantCaught(t, func(p *plan.Plan) { bufferNamed(p, "summary").Offsets = []int64{0} }, "summary")
}

func TestMissingWaitsAreCaught(t *testing.T) {
	wantCaught(t, func(p *plan.Plan) { p.Stages[1].Waits = nil }, "raw")
	wantCaught(t, func(p *plan.Plan) { p.Stages[4].Waits = nil }, "boxes")
}

func TestCorruptionNamesTheByteAndTheNeighbour(t *testing.T) {
	cudatest.Each(t, func(t *testing.T, dev *cuda.Device) {
		p := detect(t)
		bufferNamed(p, "convert:device").Offsets[0] = 8192 + 515
		const want = `corruption in frame 0 of "detect": stage "convert" found byte 515 of "rgb" changed or not yet written; it shares that byte with ["convert:device"]`
		if err := runUnverified(t, dev, p, core.Config{}, Options{}); err == nil || err.Error() != want {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	})
}

func large(size int64) *plan.Plan {
	return &plan.Plan{
		Format: plan.Format, Name: "large", Frames: 1,
		Arenas: req.PerMemory[plan.Arena]{Device: plan.Arena{Size: size + 8, Align: 256}},
		Stages: []plan.Stage{{Name: "step", Stream: "main", Reads: []string{"cache"}, Writes: []string{"out"}}},
		Buffers: []plan.Buffer{
			{Name: "cache", Size: size, Offsets: []int64{0}, Role: plan.State, Clear: true},
			{Name: "out", Size: 8, Offsets: []int64{size}, Role: plan.Output},
		},
	}
}

func TestArenaLargerThanRAM(t *testing.T) {
	dev, _ := cudatest.Sim(t, sim.Config{})
	result, err := Run(t.Context(), dev, large(500<<30), Options{Iterations: 10})
	if want := (Result{Frames: 10, Stages: 10, BytesChecked: 10 * 2 * (2*stretchEnd + 8)}); err != nil || result != want {
		t.Errorf("got %+v, %v; want %+v", result, err, want)
	}
}

func TestOverlapDeepInALargeBuffer(t *testing.T) {
	const size = 5 << 30
	cudatest.Each(t, func(t *testing.T, dev *cuda.Device) {
		for _, offset := range []int64{0, stretchEnd - 4, longStretch + 1, 1<<32 + 3, size - 1} {
			p := large(size)
			p.Buffers[1].Offsets[0] = offset
			err := runUnverified(t, dev, p, core.Config{}, Options{})
			if e, ok := errors.AsType[*CorruptionError](err); !ok || e.Buffer != "cache" || e.Byte != offset {
				t.Errorf("with 8 bytes laid over byte %d: %v", offset, err)
			}
		}
	})
}

func TestEveryDriverFailureLeaksNothing(t *testing.T) {
	p := detect(t)
	cudatest.FailEach(t, func(dev *cuda.Device) error {
		_, err := Run(t.Context(), dev, p, Options{Iterations: 2})
		return err
	})
}

func TestBadOptionsAndCancellation(t *testing.T) {
	dev, _ := cudatest.Sim(t, sim.Config{})
	if _, err := Run(t.Context(), dev, detect(t), Options{Iterations: -1}); !errors.Is(err, cuda.ErrArgument) {
		t.Errorf("negative iterations: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Run(ctx, dev, detect(t), Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
}

func BenchmarkSmallPlanOnTheSimulator(b *testing.B) {
	p := detect(b)
	for b.Loop() {
		cuda.Must(Run(b.Context(), cuda.Must(sim.New(sim.Config{}).Open(0)), p, Options{Iterations: 5}))
	}
}

func TestAMergedPlanRunsByItsMembersFrames(t *testing.T) {
	other := detect(t)
	other.Name = "other"
	p := cuda.Must(plan.Merge(detect(t), other))
	p.Frames = 0
	dev, _ := cudatest.Sim(t, sim.Config{})
	if result, err := Run(t.Context(), dev, p, Options{Iterations: 3}); err != nil || result.Frames != 6 {
		t.Errorf("got %+v, %v", result, err)
	}
}
