//go:build cgo && unix && python

package main

// #include "bridge.h"
import "C"

import (
	"cmp"
	"unsafe"

	"github.com/wsplan/wsplan/arena"
	"github.com/wsplan/wsplan/arena/executor"
)

// wsp_python_collect is wsp_close for a finalizer, which may run while the thread's error is being read.
// So it leaves that error alone, and writes as much of its own message as there is room for.
//
//export wsp_python_collect
func wsp_python_collect(handle C.wsp_handle, message *C.char, room C.size_t) C.wsp_status {
	err := recovered(func() error { return closeHandle(handle) })
	if err == nil {
		return C.WSP_OK
	}
	copy(unsafe.Slice((*byte)(unsafe.Pointer(message)), room), err.Error())
	return statusOf(err)
}

// wsp_python_check_dtype refuses an array that a buffer cannot hold, before the buffer has any memory.
//
//export wsp_python_check_dtype
func wsp_python_check_dtype(handle C.wsp_handle, name, dtype *C.const_char) C.wsp_status {
	return boundary(func() error {
		s, err := findScope(handle)
		if err := cmp.Or(err, notNull(name, "the buffer's name")); err != nil {
			return err
		}
		if b := s.arena.catalog.buffers[C.GoString(name)]; b != nil {
			if _, err := elementsOf(b.Layout, b.Size, 0, C.GoString(dtype)); err != nil {
				return invalid("%q %v", b.Name, err)
			}
		}
		return nil
	})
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
			wake: make(chan struct{}, 1), arrived: make(chan struct{}, 1),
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
		if s.running != nil || len(names) >= len(s.found) {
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
