//go:build cgo && unix && python

package main

// #include "bridge.h"
// #include <sched.h>
import "C"

import (
	"context"
	"errors"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/wsplan/wsplan/arena"
	"github.com/wsplan/wsplan/arena/executor"
)

// A stepper is an executor turned inside out, for a PyTorch model whose own forward decides when each
// block runs. A goroutine launches a frame as far as one of the stops, and waits there until the caller
// wants a later one. It serves one thread at a time, but another may close it.
type stepper struct {
	executorObject
	stops    []stop
	mailbox  *mailbox
	found    []C.uint64_t // the rest of the mailbox: the stream of the stop that was reached, then its addresses
	patience time.Duration

	wake, arrived chan struct{}
	control       sync.Mutex // guards running, and the setting of closing
	running       *run
	closing       atomic.Bool

	// These are the goroutine's.
	first    uint64 // the place of its frame's first stop
	inFlight []executor.Frame
}

// A run is one life of the goroutine.
type run struct {
	ended chan struct{}
	err   error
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
	// nowhere is the value of reached before the first stop, and after closing.
	nowhere = math.MaxUint64
)

// A stop is a stage, with the buffers whose addresses the caller needs there.
type stop struct {
	stage   string
	buffers []*arena.Handle[byte]
}

func (*stepper) kind() string { return "a stepper" }

// close abandons the frame under way, whose later uploads would overwrite weights that the caller may still point at.
func (s *stepper) close() (err error) {
	s.control.Lock()
	s.closing.Store(true)
	last := s.running
	s.control.Unlock()
	if last != nil {
		notify(s.wake)
		if <-last.ended; !errors.Is(last.err, errStale) {
			err = last.err
		}
	}
	s.mailbox.reached.Store(nowhere)
	return errors.Join(err, s.executorObject.close())
}

// launchFrames is the goroutine. It goes on until a frame fails, as closing makes one do.
func (s *stepper) launchFrames() error {
	count := uint64(len(s.stops))
	for wanted := s.mailbox.wanted.Load(); ; {
		s.first = wanted - wanted%count
		if err := s.launch(); err != nil {
			return err
		}
		if wanted = s.mailbox.wanted.Load(); wanted-s.first < count {
			return invalid("the frame has no stage %q still to come", s.stops[wanted-s.first].stage)
		}
	}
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
	here := s.mailbox.wanted.Load()
	if here-s.first >= uint64(len(s.stops)) || at.Name != s.stops[here-s.first].stage {
		return s.checkOpen()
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
	if moved := func() bool { return s.mailbox.wanted.Load() != here || s.closing.Load() }; !s.poll(moved) {
		s.mailbox.asleep.Store(1)
		for !moved() {
			<-s.wake
		}
		s.mailbox.asleep.Store(0)
	}
	return s.checkOpen()
}

func (s *stepper) checkOpen() error {
	if s.closing.Load() {
		return errStale
	}
	return nil
}

// reach returns once the goroutine is at the wanted place, or has failed. After a failure it begins another frame.
func (s *stepper) reach() error {
	current, err := s.ensureRunning()
	if err != nil {
		return err
	}
	notify(s.wake)
	there := func() bool { return s.mailbox.reached.Load() == s.mailbox.wanted.Load() }
	for s.poll(there); !there(); {
		select {
		case <-s.arrived:
		case <-current.ended:
			s.control.Lock()
			defer s.control.Unlock()
			s.running = nil
			return current.err
		}
	}
	return nil
}

func (s *stepper) ensureRunning() (*run, error) {
	s.control.Lock()
	defer s.control.Unlock()
	if err := s.checkOpen(); err != nil || s.running != nil {
		return s.running, err
	}
	started := &run{ended: make(chan struct{})}
	s.running = started
	go func() {
		defer close(started.ended)
		started.err = s.launchFrames()
	}()
	return started, nil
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
