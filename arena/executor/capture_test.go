package executor_test

import (
	"errors"
	"testing"

	"github.com/wsplan/wsplan/arena"
	"github.com/wsplan/wsplan/arena/executor"
	"github.com/wsplan/wsplan/arena/plan"
	"github.com/wsplan/wsplan/arena/req"
	"github.com/wsplan/wsplan/cuda"
	"github.com/wsplan/wsplan/cuda/cudatest"
	"github.com/wsplan/wsplan/cuda/sim"
)

func TestCaptureReplaysWithoutTheStages(t *testing.T) {
	each(t, load("relay"), func(a app) {
		a.relay()
		calls, refusal := 0, errors.New("refusal")
		upload, download := a.stages["upload"], a.stages["download"]
		a.on("upload", func(s executor.Stage) error { return errors.Join(a.stall(s), upload(a.Context(), s)) })
		a.on("download", func(s executor.Stage) error {
			if calls++; calls == 1 {
				return refusal
			}
			return download(a.Context(), s)
		})
		e := a.start()
		a.fails(e.Capture(a.Context()), refusal, `stage "download"`)
		a.ok(a.runRelay(e, 2))
		for range 2 {
			a.ok(e.Capture(a.Context()))
			a.ok(a.runRelay(e, 5))
		}
		if calls != 5 {
			a.Errorf("the stage was called %d times, want once for each of three captures and two plain frames", calls)
		}
	})
}

func TestCaptureRefusesWhatNeedsTheCPU(t *testing.T) {
	workspace := func(m req.Memory) func(*plan.Plan) {
		return func(p *plan.Plan) {
			*p.Arenas.At(m) = plan.Arena{Size: 1024, Align: 256}
			p.Buffers = append(p.Buffers, plan.Buffer{Name: plan.WorkspaceName("upload", m), WorkspaceOf: "upload", Memory: m, Size: 8, Offsets: []int64{512}})
		}
	}
	dev, _ := cudatest.Sim(t, sim.Config{})
	for says, change := range map[string]func(*plan.Plan){
		"3 frames in flight":            func(p *plan.Plan) { *p = *stateRelay() },
		`stage "log" runs on the host`:  func(p *plan.Plan) { p.Stages = append(p.Stages, plan.Stage{Name: "log", Stream: plan.HostStream}) },
		`the host waits for "upload"`:   func(p *plan.Plan) { p.Stages[1].Waits[0].By = plan.ByHost },
		`"in" is a host buffer`:         func(p *plan.Plan) { p.Buffers[0].Memory, p.Arenas.Host = req.Host, p.Arenas.Pinned },
		`"upload" has pinned workspace`: workspace(req.Pinned),
		`"upload" has host workspace`:   workspace(req.Host),
	} {
		p := load("relay")
		change(p)
		a := app{T: t, arena: cuda.Must(arena.Open(dev, p)), stages: idleStages(p)}
		a.fails(a.start().Capture(t.Context()), executor.ErrNotCapturable, says)
		a.ok(a.arena.Close())
	}
}
