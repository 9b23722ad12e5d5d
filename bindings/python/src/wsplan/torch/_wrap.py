"""Standing between a module and its callers.

A module's forward is replaced, and no hook is used: PyTorch's transformer layers leave their fused kernels if they
find one, and their results then differ in the last bits.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NoReturn

import torch
from torch.nn import Module

from .._errors import Error

Run = Callable[[], object]
Around = Callable[[Module, Run], object]


class Forward:
    """Hands each call of a module's forward to `around`. With a device, it first moves tensor arguments there."""

    def __init__(
        self, module: Module, around: Around, owner: object = None, device: torch.device | None = None
    ) -> None:
        self._module, self._around, self._device, self.owner = module, around, device, owner
        self._inner, self._was_own = module.forward, "forward" in vars(module)
        functools.update_wrapper(self, self._inner, updated=())  # libraries read the signature
        module.forward = self

    def __call__(self, /, *args: object, **kwargs: object) -> object:
        if self._device is not None:
            args, kwargs = _move(args, kwargs, self._device)
        return self._around(self._module, functools.partial(self._inner, *args, **kwargs))

    def remove(self) -> None:
        if vars(self._module).get("forward") is not self:  # something else has wrapped it since
            self._around, self._device, self.owner = lambda _, forward: forward(), None, None
        elif self._was_own:
            self._module.forward = self._inner
        else:
            del self._module.forward

    def __reduce__(self) -> NoReturn:
        raise Error("a model with streamed weights cannot be copied or pickled; its state_dict() can")


@contextlib.contextmanager
def wrapped(modules: Iterable[Module], around: Around) -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        for module in dict.fromkeys(modules):
            undo.callback(Forward(module, around).remove)
        yield


def owner_of(module: Module) -> object:
    """Returns what has wrapped a module for good, if anything has."""
    forward = vars(module).get("forward")
    while forward is not None:
        if isinstance(forward, Forward) and forward.owner is not None:
            return forward.owner
        forward = getattr(forward, "__wrapped__", None)
    return None


def example_run(model: Module, inputs: object, device: torch.device) -> Run:
    if isinstance(inputs, Mapping):
        args, kwargs = _move((), inputs, device)
    else:
        args, kwargs = _move(inputs if isinstance(inputs, tuple) else (inputs,), {}, device)
    return functools.partial(model, *args, **kwargs)


def _move(
    args: tuple[object, ...], kwargs: Mapping[str, object], device: torch.device
) -> tuple[tuple[object, ...], dict[str, object]]:
    def move(value: object) -> object:
        return value.to(device) if isinstance(value, torch.Tensor) else value

    return tuple(map(move, args)), {name: move(value) for name, value in kwargs.items()}
