//go:build cgo && unix && python

package main

// #include "bridge.h"
// #include <sched.h>
import "C"

import (
	"cmp"
	"context"
	"errors"
	"math"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/wsplan/wsplan/arena"
	"github.com/wsplan/wsplan/arena/executor"
)

// A stepper is an executor turned inside out, for a PyTorch model whose own forward decides when each
// block runs. A goroutine launches a frame as far as one of the stops, and waits there until the caller
// wants a later one. It serves one thread at a time.
type stepper struct {
	executorObject
	stops    []stop
	mailbox  *mailbox
	found    []C.uint64_t // the rest of the mailbox: the stream of the stop that was reached, then its addresses
	patience time.Duration

	running       bool
	closing       atomic.Bool
	wake, arrived chan struct{}
	ended         chan error

	// These are the goroutine's.
	first    uint64 // the place of its frame's first stop
	inFlight []executor.Frame
}

// A mailbox is memory that the caller reads and writes with no call, since a call into Go costs it more than
// a small block does. A place is a stop of a frame: frame * len(stops) + stop.
type mailbox struct {
	wanted  atomic.Uint64 // the caller's next place, which only grows
	reached atomic.Uint64 // where this equals wanted, the goroutine is in that stop, and stays
	asleep  atomic.Uint64 // if 1, the goroutine no longer polls wanted
}

const (
	mailboxWords = int(unsafe.Sizeof(mailbox{}) / 8)
	// nowhere is wanted in closing, and reached before the first stop and after closing.
	nowhere = math.MaxUint64
)

// A stop is a stage, with the buffers whose addresses the caller needs there.
type stop struct {
	stage   string
	buffers []*arena.Handle[byte]
}

func (*stepper) kind() string { return "a stepper" }

func (s *stepper) close() (err error) {
	if s.running {
		s.closing.Store(true)
		notify(s.wake)
		err = <-s.ended
	}
	s.mailbox.reached.Store(nowhere)
	return errors.Join(err, s.executorObject.close())
}

func (s *stepper) wanted() uint64 {
	if s.closing.Load() {
		return nowhere
	}
	return s.mailbox.wanted.Load()
}

// run is the goroutine. It launches frames until one fails or the stepper is closed.
func (s *stepper) run() error {
	count := uint64(len(s.stops))
	for wanted := s.wanted(); wanted != nowhere; {
		s.first = wanted - wanted%count
		if err := s.launch(); err != nil {
			return err
		}
		if wanted = s.wanted(); wanted-s.first < count {
			return invalid("the frame has no stage %q still to come", s.stops[wanted-s.first].stage)
		}
	}
	return nil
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

func (s *stepper) stage(_ context.Context, at executor.Stage) error {
	here := s.wanted()
	if here-s.first >= uint64(len(s.stops)) || at.Name != s.stops[here-s.first].stage {
		return nil
	}
	for i, buffer := range s.stops[here-s.first].buffers {
		block, err := buffer.For(at)
		if err != nil {
			return err
		}
		s.found[1+i] = C.uint64_t(block.Addr())
	}
	stream, err := s.arena.streamFor(at)
	if err != nil {
		return err
	}
	s.found[0] = C.uint64_t(stream)
	s.mailbox.reached.Store(here)
	notify(s.arrived)

	// A caller that misses asleep calls reach at its next stop, so that only makes an upload late.
	if moved := func() bool { return s.wanted() != here }; !s.poll(moved) {
		s.mailbox.asleep.Store(1)
		for !moved() {
			<-s.wake
		}
		s.mailbox.asleep.Store(0)
	}
	return nil
}

// reach returns once the goroutine is at the wanted place, or has failed. After a failure it begins another frame.
func (s *stepper) reach() error {
	if !s.running {
		s.running = true
		go func() { s.ended <- s.run() }()
	}
	notify(s.wake)
	there := func() bool { return s.mailbox.reached.Load() == s.wanted() }
	for s.poll(there); !there(); {
		select {
		case <-s.arrived:
		case err := <-s.ended:
			s.running = false
			return err
		}
	}
	return nil
}

// poll reports whether something happens before the stepper's patience ends.
func (s *stepper) poll(happened func() bool) bool {
	for start := time.Now(); !happened(); C.sched_yield() { // the other thread may be waiting for this very CPU
		if time.Since(start) >= s.patience {
			return false
		}
	}
	return true
}

// pollingTime spans the gap between two stops, since waking a thread costs the caller more than a small block does.
// With one processor, polling would keep the other thread out of Go.
func pollingTime() time.Duration {
	if runtime.GOMAXPROCS(0) == 1 {
		return 0
	}
	return 3 * time.Millisecond
}

func notify(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// wsp_python_stepper uses the given words as its mailbox, until it is closed.
//
//export wsp_python_stepper
func wsp_python_stepper(handle C.wsp_handle, shared *C.uint64_t, count C.size_t, out *C.wsp_handle) C.wsp_status {
	return produce(out, func() (C.wsp_handle, error) {
		a, err := find[*arenaObject](handle)
		words, wrongWords := array(shared, count, "the mailbox")
		switch err := cmp.Or(err, wrongWords); {
		case err != nil:
			return 0, err
		case len(words) <= mailboxWords:
			return 0, invalid("the mailbox is too small")
		case len(a.arena.Plan().Workers) > 0:
			return 0, invalid("a plan with workers cannot be run step by step")
		}
		s := &stepper{
			mailbox: (*mailbox)(unsafe.Pointer(shared)), found: words[mailboxWords:], patience: pollingTime(),
			wake: make(chan struct{}, 1), arrived: make(chan struct{}, 1), ended: make(chan error, 1),
		}
		s.mailbox.reached.Store(nowhere)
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
		if s.running || len(names) >= len(s.found) {
			return invalid("a stop is added before the first frame, and its addresses must fit the mailbox")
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

//export wsp_python_wake
func wsp_python_wake(handle C.wsp_handle) C.wsp_status {
	return boundary(func() error {
		s, err := find[*stepper](handle)
		if err == nil {
			notify(s.wake)
		}
		return err
	})
}

//export wsp_python_reach
func wsp_python_reach(handle C.wsp_handle) C.wsp_status {
	return boundary(func() error {
		s, err := find[*stepper](handle)
		switch {
		case err != nil:
			return err
		case len(s.stops) == 0:
			return invalid("there is no stop")
		}
		return s.reach()
	})
}
