//go:build cgo && unix && python

package main

// #include "bridge.h"
// #include <sched.h>
import "C"

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/wsplan/wsplan/arena"
	"github.com/wsplan/wsplan/arena/executor"
)

// A stepper is an executor turned inside out, for a PyTorch model whose own forward decides when each
// block runs. A goroutine launches the frame as far as one of the stops, and waits there until the caller
// names a later one. The caller need not wait while it moves. It serves one thread at a time.
type stepper struct {
	executorObject
	stops    []stop
	inFlight []executor.Frame

	wanted   int  // the stop that the goroutine is in or on its way to; set only while it waits
	turning  bool // the wanted stop is that of the next frame
	moving   bool
	patience time.Duration
	resume   chan struct{}
	arrivals chan arrival
	at       arrival // the latest
}

// frameEnd stands for a stop after all others. Between frames the stepper is there, with no goroutine.
const frameEnd = -1

// A stop is a stage, with the buffers whose addresses the caller needs there.
type stop struct {
	stage   string
	buffers []*arena.Handle[byte]
}

// An arrival is at a stop or, with no addresses, at the end of the launch.
type arrival struct {
	stream    uintptr
	addresses []C.uint64_t
	err       error
}

func (*stepper) kind() string { return "a stepper" }

func (s *stepper) close() error { return errors.Join(s.reach(frameEnd), s.executorObject.close()) }

func (s *stepper) stage(_ context.Context, at executor.Stage) error {
	if s.wanted == frameEnd || s.turning || at.Name != s.stops[s.wanted].stage {
		return nil
	}
	var here arrival
	for _, buffer := range s.stops[s.wanted].buffers {
		block, err := buffer.For(at)
		if err != nil {
			return err
		}
		here.addresses = append(here.addresses, C.uint64_t(block.Addr()))
	}
	stream, err := s.arena.streamFor(at)
	if err != nil {
		return err
	}
	here.stream = stream
	s.arrivals <- here
	receive(s.resume, s.patience)
	return nil
}

// pollingTime is how long a stepper's two threads poll before they sleep. Waking a thread costs the caller more
// than a small block does, so it spans the gap between two stops. On one CPU, polling only holds up the other thread.
func pollingTime() time.Duration {
	if runtime.GOMAXPROCS(0) == 1 {
		return 0
	}
	return 3 * time.Millisecond
}

func receive[T any](c chan T, patience time.Duration) T {
	for start := time.Now(); time.Since(start) < patience; {
		select {
		case value := <-c:
			return value
		default:
			C.sched_yield() // the other thread may be waiting for this very CPU
		}
	}
	return <-c
}

// run is the goroutine.
func (s *stepper) run() {
	err := s.launch()
	for err == nil && s.turning {
		s.turning = false
		err = s.launch()
	}
	s.turning = false
	s.arrivals <- arrival{err: err}
}

func (s *stepper) launch() error {
	if len(s.inFlight) == s.arena.arena.Plan().Frames {
		oldest := s.inFlight[0]
		s.inFlight = s.inFlight[1:]
		if err := oldest.Finish(nil); err != nil {
			return err
		}
	}
	frame, err := s.executor.Launch(context.Background(), nil)
	if err == nil {
		s.inFlight = append(s.inFlight, frame)
		return nil
	}
	// The failed frame has used up a slot's turn, so the next may need that of any frame in flight.
	for _, earlier := range s.inFlight {
		err = errors.Join(err, earlier.Finish(nil))
	}
	s.inFlight = nil
	return err
}

// head sets off for a stop, past any others, and begins a frame if none is under way.
func (s *stepper) head(to int) error {
	if to < frameEnd || to >= len(s.stops) {
		return invalid("there is no stop %d", to)
	}
	if to == s.wanted {
		return nil
	}
	return s.setOff(to, false)
}

// setOff is head, even for the present stop. With nextFrame, any frame under way is first launched to its end.
func (s *stepper) setOff(to int, nextFrame bool) error {
	if err := s.await(); err != nil {
		return err
	}
	underWay := s.wanted != frameEnd
	s.wanted, s.turning, s.moving = to, nextFrame && underWay, true
	if !underWay {
		go s.run()
	} else {
		s.resume <- struct{}{}
	}
	return nil
}

// await returns once the goroutine has arrived.
func (s *stepper) await() error {
	if !s.moving {
		return nil
	}
	s.at, s.moving = receive(s.arrivals, s.patience), false
	if s.at.addresses != nil || s.wanted == frameEnd {
		return s.at.err
	}
	missed := s.stops[s.wanted].stage
	s.wanted = frameEnd
	return cmp.Or(s.at.err, invalid("the frame has no stage %q still to come", missed))
}

func (s *stepper) reach(to int) error {
	if err := s.head(to); err != nil {
		return err
	}
	return s.await()
}

//export wsp_python_stepper
func wsp_python_stepper(handle C.wsp_handle, out *C.wsp_handle) C.wsp_status {
	return produce(out, func() (C.wsp_handle, error) {
		a, err := find[*arenaObject](handle)
		if err != nil {
			return 0, err
		}
		if len(a.arena.Plan().Workers) > 0 {
			return 0, invalid("a plan with workers cannot be run step by step")
		}
		s := &stepper{wanted: frameEnd, patience: pollingTime(), resume: make(chan struct{}, 1), arrivals: make(chan arrival, 1)}
		s.arena = a
		functions := map[string]executor.Func{}
		for _, stage := range a.arena.Plan().Stages {
			if stage.Copy == nil && stage.Added == "" {
				functions[stage.Name] = s.stage
			}
		}
		if err := s.start(functions); err != nil {
			return 0, err
		}
		return add(s, &a.node)
	})
}

// Stops are numbered from 0, in the order in which they are added.
//
//export wsp_python_add_stop
func wsp_python_add_stop(handle C.wsp_handle, stage *C.const_char, buffers **C.const_char, count C.size_t) C.wsp_status {
	return boundary(func() error {
		s, err := find[*stepper](handle)
		names, wrongNames := array(buffers, count, "buffers")
		if err := cmp.Or(err, wrongNames); err != nil {
			return err
		}
		if s.wanted != frameEnd || s.moving || len(names) == 0 {
			return invalid("a stop is added between frames, and has at least one buffer")
		}
		added := stop{C.GoString(stage), make([]*arena.Handle[byte], len(names))}
		for i, name := range names {
			if added.buffers[i], err = arena.Buffer[byte](s.arena.arena, C.GoString(name)); err != nil {
				return err
			}
		}
		s.stops = append(s.stops, added)
		return nil
	})
}

//export wsp_python_head
func wsp_python_head(handle C.wsp_handle, to C.int32_t) C.wsp_status {
	return boundary(func() error {
		s, err := find[*stepper](handle)
		if err != nil {
			return err
		}
		return s.head(int(to))
	})
}

// wsp_python_turn heads for the first stop of the next frame.
//
//export wsp_python_turn
func wsp_python_turn(handle C.wsp_handle) C.wsp_status {
	return boundary(func() error {
		s, err := find[*stepper](handle)
		if err != nil {
			return err
		}
		if len(s.stops) == 0 {
			return invalid("there is no stop")
		}
		return s.setOff(0, true)
	})
}

// wsp_python_reach gives the stop's stream, and then its addresses, as far as there is room.
//
//export wsp_python_reach
func wsp_python_reach(handle C.wsp_handle, to C.int32_t, out *C.uint64_t, count C.size_t) C.wsp_status {
	return boundary(func() error {
		s, err := find[*stepper](handle)
		room, wrongRoom := array(out, count, "the result")
		if err := cmp.Or(err, wrongRoom); err != nil {
			return err
		}
		if err := s.reach(int(to)); err != nil || len(room) == 0 {
			return err
		}
		room[0] = C.uint64_t(s.at.stream)
		copy(room[1:], s.at.addresses)
		return nil
	})
}
