"""An executor that goes on only when it is asked to, since the model's own forward decides when each block runs."""

from __future__ import annotations

import ctypes

import torch

from .. import _native, _streams
from .._arena import Arena
from .._native import check, encode, library
from ._blocks import Block


class Stepper:
    """Stops in one block after another. The model's work stays on the caller's stream, and events tie the two.

    A stop is a block's position in the list.
    """

    def __init__(self, arena: Arena, stops: list[Block]) -> None:
        scope, self.place = arena._where()
        self._handle = _native.Handle(self.place, close_at_exit=True)
        check(library().wsp_python_stepper(scope, self._handle.number))
        for stop in stops:
            names = (ctypes.c_char_p * len(stop.uses))(*(encode(weight.name) for weight in stop.uses))
            check(library().wsp_python_add_stop(self._handle.number, encode(stop.name), names, len(names)))
        self._ends = [1 + len(stop.uses) for stop in stops]
        self._found = (ctypes.c_uint64 * max(self._ends, default=1))()  # the plan's stream, then the addresses
        if self.place.gpu is not None:
            self._ready, self._done = torch.cuda.Event(), torch.cuda.Event()  # type: ignore[no-untyped-call]
        self._current: torch.cuda.Stream | None = None
        self._ties: tuple[torch.cuda.Stream, torch.cuda.Stream] | None = None  # the caller's stream, and the plan's

    def head(self, stop: int) -> None:
        """Has another thread launch all that comes before a stop."""
        check(library().wsp_python_head(self._handle.number, stop))

    def turn(self) -> None:
        """Is `head` for the first stop of the next frame."""
        check(library().wsp_python_turn(self._handle.number))

    def reach(self, stop: int) -> None:
        """Is `head`, but waits for that thread. It does nothing if it is there."""
        check(library().wsp_python_reach(self._handle.number, stop, self._found, len(self._found)))

    def enter(self, stop: int) -> list[int]:
        """Makes the current stream wait for all that a stop waits for, and returns the addresses of its weights."""
        self.reach(stop)
        gpu = self.place.gpu
        if gpu is not None:
            self._ties = current, planned = self._current_stream(gpu), _streams.torch_stream(gpu, self._found[0])
            self._ready.record(planned)
            self._ready.wait(current)
        return self._found[1 : self._ends[stop]]

    def _current_stream(self, gpu: int) -> torch.cuda.Stream:
        """PyTorch's own makes a new object each time, which costs as much as the events do."""
        if self._current is None or self._current.cuda_stream != torch._C._cuda_getCurrentRawStream(gpu):
            self._current = torch.cuda.current_stream(gpu)
        return self._current

    def leave(self) -> None:
        """Counts what has been queued since `enter` as the stage's work."""
        if self._ties is not None:
            current, planned = self._ties
            self._done.record(current)
            self._done.wait(planned)
            self._ties = None

    def close(self) -> None:
        self.leave()
        self._handle.close()
