"""Times a model's blocks, the work between them, and the link to the GPU."""

from __future__ import annotations

import contextlib
import math
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass

import torch

from ._blocks import Block, rehearse
from ._loan import on_trial
from ._weights import Weights
from ._wrap import Run

_RUNS = 2
_PROBE_BYTES = 32 << 20


@dataclass(frozen=True)
class Times:
    device: str
    upload: float  # bytes a second
    spans: dict[tuple[Block | None, bool], float]
    """The seconds of a block or, with True, of what follows it. None is the start."""


class _Mark:
    """A moment in the current stream or, with no GPU, on the clock."""

    def __init__(self, device: torch.device) -> None:
        self._event = None
        if device.type == "cuda":
            self._event = torch.cuda.current_stream(device).record_event(torch.cuda.Event(enable_timing=True))  # type: ignore[no-untyped-call]
        self._time = time.perf_counter()

    def since(self, start: _Mark) -> float:
        if self._event is None or start._event is None:
            return self._time - start._time
        self._event.synchronize()
        return float(start._event.elapsed_time(self._event)) / 1e3


def measure(blocks: list[Block], weights: Weights, run: Run) -> Times:
    device, on_gpu = weights.device, weights.device.type == "cuda"
    size = _PROBE_BYTES if on_gpu else _PROBE_BYTES >> 8
    source = torch.zeros(size, dtype=torch.uint8, pin_memory=on_gpu)
    target = torch.empty(size, dtype=torch.uint8, device=device)
    probes: list[tuple[_Mark, _Mark]] = []
    marks: list[tuple[tuple[Block | None, bool], _Mark, _Mark]] = []
    last: Block | None  # the block that has ended
    since: _Mark

    def probe() -> _Mark:
        """Times the link. The copy also holds the stream while a block is queued, so its time is the GPU's alone."""
        start = _Mark(device)
        target.copy_(source, non_blocking=True)
        probes.append((start, _Mark(device)))
        return probes[-1][1]

    @contextlib.contextmanager
    def timed(block: Block) -> Iterator[None]:
        nonlocal last, since
        marks.append(((last, True), since, _Mark(device)))
        with on_trial(block.weights):
            start = probe()
            yield
            marks.append(((block, False), start, _Mark(device)))
        last, since = block, _Mark(device)

    for _ in range(_RUNS):
        last, since = None, probe()
        rehearse(blocks, run, timed)
        marks.append(((last, True), since, _Mark(device)))

    spans: dict[tuple[Block | None, bool], float] = {}
    for key, start, end in marks:
        spans[key] = min(end.since(start), spans.get(key, math.inf))
    seconds = statistics.median(end.since(start) for start, end in probes)
    return Times(torch.cuda.get_device_name(device) if on_gpu else "the CPU", size / max(seconds, 1e-7), spans)
