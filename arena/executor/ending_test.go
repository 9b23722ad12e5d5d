package executor_test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/wsplan/wsplan/arena"
	"github.com/wsplan/wsplan/arena/executor"
	"github.com/wsplan/wsplan/cuda"
	"github.com/wsplan/wsplan/cuda/cudatest"
	"github.com/wsplan/wsplan/cuda/sim"
)

func TestAFailedFrameEndsWithItsWorkDone(t *testing.T) {
	each(t, load("relay"), func(a app) {
		in, out := a.relay()
		download, refusal := a.stages["download"], errors.New("refusal")
		a.on("download", func(s executor.Stage) error { return errors.Join(a.stall(s), download(a.Context(), s), refusal) })
		_, err := a.start().Launch(a.Context(), func(frame int) error { return in.Upload(frame, []uint64{7}) })
		if a.fails(err, refusal, "download"); out.At(0).Slice()[0] != 7 {
			a.Error("the frame ended with its copy still queued")
		}
	})
}

func TestACancelledRunTakesNoInput(t *testing.T) {
	each(t, load("relay"), func(a app) {
		ctx, cancel := context.WithCancel(a.Context())
		cancel()
		a.fails(a.start().Run(ctx, 1, func(int) error { return errors.New("filled") }, nil), context.Canceled, `"upload"`)
	})
}

func TestACancelledFillStopsAReplay(t *testing.T) {
	each(t, load("relay"), func(a app) {
		a.relay()
		e := a.start()
		a.ok(e.Capture(a.Context()))
		ctx, cancel := context.WithCancel(a.Context())
		a.fails(e.Run(ctx, 1, func(int) error { cancel(); return nil }, nil), context.Canceled, `frame 0: stage "upload"`)
	})
}

func TestGoexitInTakeEndsEveryFrame(t *testing.T) {
	each(t, stateRelay(), func(a app) {
		e := a.start()
		var runner sync.WaitGroup
		runner.Go(func() {
			err := e.Run(a.Context(), 5, nil, func(int) error { runtime.Goexit(); return nil })
			a.Errorf("Run returned %v, though its take ends the goroutine", err)
		})
		runner.Wait()
		ctx, cancel := context.WithTimeout(a.Context(), 10*time.Second)
		defer cancel()
		a.ok(e.Run(ctx, 5, nil, nil))
	})
}

func TestCloseWaitsForAStage(t *testing.T) {
	each(t, load("relay"), func(a app) {
		in, _ := a.relay()
		closed := make(chan error, 1)
		a.on("upload", func(s executor.Stage) error {
			go func() { closed <- a.arena.Close() }()
			time.Sleep(20 * time.Millisecond) // ample for a Close that does not wait
			return errorOf(in.First(s.Frame, 1))
		})
		a.ok(errorOf(a.start().Launch(a.Context(), nil)))
		a.ok(<-closed)
	})
}

func TestCloseWaitsForAnUpload(t *testing.T) {
	dev, _ := cudatest.Sim(t, sim.Config{Lazy: true})
	p := stateRelay()
	for range 500 {
		a := app{T: t, arena: cuda.Must(arena.Open(dev, p))}
		held, started, ended := a.words("held"), make(chan bool), make(chan error)
		go func() {
			var err error
			for close(started); err == nil; {
				err = held.Upload(0, []uint64{7})
			}
			ended <- err
		}()
		<-started
		runtime.Gosched()
		a.ok(a.arena.Close())
		a.fails(<-ended, cuda.ErrFreed, "arena")
	}
}
