package executor_test

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/wsplan/wsplan/arena"
	"github.com/wsplan/wsplan/arena/executor"
	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/cuda"
	"github.com/wsplan/wsplan/cuda/cudatest"
	"github.com/wsplan/wsplan/cuda/sim"
)

func TestOrderOfCalls(t *testing.T) {
	each(t, load("detect"), func(a app) {
		var log []string
		streams := map[string]*cuda.Stream{}
		for name := range a.stages {
			a.on(name, func(s executor.Stage) error {
				log, streams[s.Name] = append(log, fmt.Sprint(s.Name[:1], s.Frame)), s.Stream
				return nil
			})
		}
		note := func(what string) func(int) error {
			return func(frame int) error { log = append(log, fmt.Sprint(what, frame)); return nil }
		}
		a.ok(a.start().Run(a.Context(), 3, note("fill"), note("take")))
		const want = "fill0 u0 c0 i0 t0 r0 fill1 u1 c1 i1 t1 r1 take0 fill2 u2 c2 i2 t2 r2 take1 take2"
		if got := strings.Join(log, " "); got != want {
			a.Errorf("got  %s\nwant %s", got, want)
		}
		if streams["convert"] != streams["infer"] || streams["convert"] == streams["upload"] || streams["report"] != nil {
			a.Errorf("the streams are %v", streams)
		}
	})
}

// stateRelay has three frames in flight that all pass through one copy of state.
func stateRelay() *plan.Plan {
	p := load("relay")
	p.Frames, p.Arenas.Pinned.Size = 3, 1536
	p.Buffers[0].Offsets, p.Buffers[1].Role, p.Buffers[2].Offsets = []int64{0, 256, 512}, plan.State, []int64{768, 1024, 1280}
	p.Stages[0].Waits = []plan.Wait{{For: "download", By: plan.ByStream, Back: 1}}
	return p
}

func (a app) runRelay(e *executor.Executor, frames int) error {
	in, out := a.words("in"), a.words("out")
	return e.Run(a.Context(), frames, func(frame int) error {
		in.At(frame).Slice()[0], out.At(frame).Slice()[1] = uint64(100+frame), 1
		return nil
	}, func(frame int) error {
		if got := [2]uint64(out.At(frame).Slice()); got != [2]uint64{uint64(100 + frame), 0} {
			return fmt.Errorf("the output is %v", got)
		}
		return nil
	})
}

func TestWaitsReachEarlierFrames(t *testing.T) {
	each(t, stateRelay(), func(a app) {
		a.relay()
		download := a.stages["download"]
		a.on("download", func(s executor.Stage) error { return errors.Join(a.stall(s), download(a.Context(), s)) })
		a.ok(a.runRelay(a.start(), 10))
	})
}

func TestClearFollowsTheWaits(t *testing.T) {
	p := load("relay")
	p.Buffers[2].Offsets = p.Buffers[0].Offsets
	each(t, p, func(a app) {
		in, out := a.relay()
		upload := a.stages["upload"]
		a.on("upload", func(s executor.Stage) error { return errors.Join(a.stall(s), upload(a.Context(), s)) })
		a.ok(a.start().Run(a.Context(), 20, func(frame int) error { return in.Upload(frame, []uint64{7, 8}) }, func(frame int) error {
			if got := [2]uint64(out.At(frame).Slice()); got != [2]uint64{7, 0} {
				return fmt.Errorf("the output is %v", got)
			}
			return nil
		}))
	})
}

func TestLaunchBlocksUntilItsSlotIsFree(t *testing.T) {
	each(t, load("detect"), func(a app) {
		e := a.start()
		first, second := cuda.Must(e.Launch(a.Context(), nil)), cuda.Must(e.Launch(a.Context(), nil))
		a.ok(second.Finish(nil))
		a.fails(second.Finish(nil), cuda.ErrFreed, "frame 1")
		cancelled, cancel := context.WithCancel(a.Context())
		cancel()
		a.fails(errorOf(e.Launch(cancelled, nil)), context.Canceled, "waiting for an earlier frame")

		taken, launched := false, make(chan executor.Frame)
		go func() {
			launched <- cuda.Must(e.Launch(a.Context(), func(int) error {
				if !taken {
					a.Error("frame 2 began before frame 0 ended")
				}
				return nil
			}))
		}()
		a.ok(first.Finish(func(int) error { taken = true; return nil }))
		third := <-launched
		if third.Number() != 2 {
			a.Errorf("the third frame is number %d", third.Number())
		}

		cuda.Must(e.Launch(a.Context(), nil))
		blocked := make(chan error)
		go func() { blocked <- errorOf(e.Launch(a.Context(), nil)) }()
		a.ok(a.arena.Close())
		a.fails(<-blocked, cuda.ErrFreed, "executor")
		a.fails(third.Finish(nil), cuda.ErrFreed, "executor")
	})
}

func TestRunFromManyGoroutines(t *testing.T) {
	each(t, stateRelay(), func(a app) {
		a.relay()
		e := a.start()
		var group sync.WaitGroup
		for range 6 {
			group.Go(func() {
				if err := a.runRelay(e, 50); err != nil {
					a.Error(err)
				}
			})
		}
		group.Wait()
	})
}

func TestFailuresEndOnlyTheirFrame(t *testing.T) {
	each(t, stateRelay(), func(a app) {
		a.relay()
		var trouble func() error
		upload, refusal := a.stages["upload"], errors.New("refusal")
		a.on("upload", func(s executor.Stage) error {
			a.ok(upload(a.Context(), s))
			if trouble != nil && s.Frame%3 == 2 {
				return trouble()
			}
			return nil
		})
		e := a.start()
		ctx, cancel := context.WithCancelCause(a.Context())
		for _, c := range []struct {
			trouble     func() error
			stage, says string
		}{
			{func() error { return refusal }, "upload", `frame 2: stage "upload": refusal`},
			{func() error { panic(refusal) }, "upload", "executor_test.go"},
			{func() error { cancel(refusal); return nil }, "download", `stage "download": refusal`},
		} {
			trouble = c.trouble
			err := e.Run(ctx, 10, nil, nil)
			a.fails(err, refusal, c.says)
			if failed, _ := errors.AsType[*executor.StageError](err); failed == nil || failed.Stage != c.stage {
				a.Errorf("%v is not an error of stage %q", err, c.stage)
			}
			trouble = nil
			a.ok(a.runRelay(e, 6))
		}
		a.fails(e.Run(a.Context(), 5, func(int) error { panic("no camera") }, nil), nil, "filling the inputs: panic: no camera")
		a.fails(e.Run(a.Context(), 5, nil, func(int) error { return refusal }), refusal, "taking the outputs")
		a.ok(a.runRelay(e, 6))
	})
}

func TestPlanWithNoStagesCanBeCancelled(t *testing.T) {
	each(t, &plan.Plan{Format: plan.Format, Name: "empty", Frames: 1}, func(a app) {
		ctx, cancel := context.WithCancel(a.Context())
		a.fails(a.start().Run(ctx, 5, nil, func(int) error { cancel(); return nil }), context.Canceled, "frame 1")
	})
}

func TestNewChecksItsArguments(t *testing.T) {
	each(t, load("relay"), func(a app) {
		_, err := executor.New(a.arena, map[string]executor.Func{"upload": a.stages["upload"], "fetch": a.stages["download"]})
		a.fails(err, cuda.ErrArgument, `no function for the stages ["download"]`)
		a.fails(err, cuda.ErrArgument, `no stages ["fetch"]`)
		a.fails(errorOf(executor.New(nil, nil)), cuda.ErrArgument, "nil")
		e := a.start()
		a.fails(e.Run(a.Context(), -1, nil, nil), cuda.ErrArgument, "-1")
		a.fails(errorOf(executor.New(a.arena, a.stages)), arena.ErrBusy, "already has an executor")
		a.ok(e.Close())
		a.ok(a.start().Run(a.Context(), 1, nil, nil))
	})
}

func TestMergedPlansNeverRunTogether(t *testing.T) {
	each(t, cuda.Must(plan.Merge(load("relay"), load("detect"))), func(a app) {
		start := func(label string) *executor.Executor {
			member := cuda.Must(a.arena.Member(label))
			return cuda.Must(executor.New(member, idleStages(member.Plan())))
		}
		relay, detect := start("relay"), start("detect")
		first, second := cuda.Must(detect.Launch(a.Context(), nil)), cuda.Must(detect.Launch(a.Context(), nil))
		for _, f := range []executor.Frame{first, second} {
			a.fails(relay.Run(a.Context(), 1, nil, nil), arena.ErrBusy, `"relay" cannot run while "detect" has a frame in flight`)
			a.ok(f.Finish(nil))
		}
		cuda.Must(relay.Launch(a.Context(), nil))
		a.fails(detect.Run(a.Context(), 1, nil, nil), arena.ErrBusy, "")
		a.ok(relay.Close())
		a.ok(detect.Run(a.Context(), 3, nil, nil))
	})
}

func TestSteadyFrameAllocatesNothing(t *testing.T) {
	each(t, load("detect"), func(a app) {
		if build, _ := debug.ReadBuildInfo(); !a.arena.Device().Simulated() && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
			a.Skip("the race detector empties the sync.Pools of the driver binding")
		}
		frame, raw, rgb := a.words("frame"), a.words("raw"), a.words("rgb")
		a.on("upload", func(s executor.Stage) error { return cuda.Copy(s.Stream, raw.At(s.Frame), frame.At(s.Frame)) })
		a.on("convert", func(s executor.Stage) error { return a.kit.Fill(s.Stream, rgb.At(s.Frame).Block(), 1) })
		e, ctx := a.start(), a.Context()
		a.ok(e.Run(ctx, 200, nil, nil))
		if n := testing.AllocsPerRun(50, func() { cuda.Check(e.Run(ctx, 4, nil, nil)) }); n != 0 {
			a.Errorf("%v Go allocations in four frames", n)
		}
	})
	dev, machine := cudatest.Sim(t, sim.Config{})
	a := cuda.Must(arena.Open(dev, load("detect")))
	defer a.Close()
	cuda.Check(cuda.Must(executor.New(a, idleStages(a.Plan()))).Run(t.Context(), 10, nil, nil))
	if n := machine.Stats().Allocations; n != 2 {
		t.Errorf("%d driver allocations, want one of device and one of pinned memory", n)
	}
}

func TestEveryDriverFailureLeaksNothing(t *testing.T) {
	p := load("relay")
	for _, options := range [][]arena.Option{nil, {arena.Guarded()}} {
		cudatest.FailEach(t, func(dev *cuda.Device) error {
			a, err := arena.Open(dev, p, options...)
			if err != nil {
				return err
			}
			e, err := executor.New(a, idleStages(p))
			if err == nil {
				err = e.Run(t.Context(), 2, nil, nil)
				if options == nil {
					err = errors.Join(err, e.Capture(t.Context()), e.Run(t.Context(), 2, nil, nil))
				}
			}
			return errors.Join(err, a.Close())
		})
	}
}
