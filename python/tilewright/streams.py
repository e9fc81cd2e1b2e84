"""Where measurements run: memory, copies and a clock, on the host or in a stream of an NVIDIA GPU."""

from __future__ import annotations

import abc
import contextlib
import ctypes
import functools
import time
from collections.abc import Callable
from ctypes import byref, c_float, c_int, c_size_t, c_void_p
from typing import Any

from ._runtime import FIRST_AMD_GPU, HOST

#: Gives a run's seconds, and waits for the run if need be.
Reading = Callable[[], float]

_NOT_READY = 600
_L2_BYTES = 38
#: Writing this many times the L2 cache's size leaves nothing else in it.
_SCRUB_FACTOR = 5


class Stream(abc.ABC):
    """Use it in a `with` statement, at whose end all that it has allocated is freed."""

    #: The GPU's model; None where times say nothing about any GPU.
    model: str | None = None

    def __init__(self) -> None:
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> Stream:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @abc.abstractmethod
    def allocate(self, size: int) -> int: ...

    @abc.abstractmethod
    def copy(self, target: int, source: int, size: int) -> None:
        """In order with the stream's other work. Either address may be the host's."""

    @abc.abstractmethod
    def wait(self) -> None: ...

    @abc.abstractmethod
    def measure(self, run: Callable[[], object], warm: bool = False) -> Reading:
        """Times one run: on cold caches or, if `warm`, straight after another."""


class HostStream(Stream):
    def allocate(self, size: int) -> int:
        memory = ctypes.create_string_buffer(size)
        self._cleanup.callback(lambda: memory)
        return ctypes.addressof(memory)

    def copy(self, target: int, source: int, size: int) -> None:
        ctypes.memmove(target, source, size)

    def wait(self) -> None:
        pass

    def measure(self, run: Callable[[], object], warm: bool = False) -> Reading:
        if warm:
            run()
        start = time.perf_counter()
        run()
        seconds = time.perf_counter() - start
        return lambda: seconds


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call(function: str, *arguments: object) -> None:
    if code := getattr(_driver(), function)(*arguments):
        reason = ctypes.c_char_p(b"unknown error")
        _driver().cuGetErrorString(code, byref(reason))
        raise RuntimeError(f"{function} failed: {(reason.value or b'').decode()} (CUDA error {code})")


def _ask(function: str, kind: Any, *arguments: object) -> Any:
    """Calls a function whose first parameter receives the result."""
    result = kind()
    _call(function, byref(result), *arguments)
    return result


class CudaStream(Stream):
    def __init__(self, ordinal: int, handle: int) -> None:
        super().__init__()
        _call("cuInit", 0)
        self._device, self._handle = _ask("cuDeviceGet", c_int, ordinal), c_void_p(handle)
        name = ctypes.create_string_buffer(256)
        _call("cuDeviceGetName", name, len(name), self._device)
        self.model = name.value.decode()

    def __enter__(self) -> Stream:
        _call("cuCtxPushCurrent_v2", _ask("cuDevicePrimaryCtxRetain", c_void_p, self._device))
        self._cleanup.callback(_driver().cuCtxPopCurrent_v2, byref(c_void_p()))
        return self

    def __exit__(self, *_: object) -> None:
        # Queued work may still use the memory. An error here has been raised already, or will be at the next call.
        _driver().cuStreamSynchronize(self._handle)
        super().__exit__()

    def allocate(self, size: int) -> int:
        address = _ask("cuMemAlloc_v2", c_size_t, c_size_t(size))
        self._cleanup.callback(_driver().cuMemFree_v2, address)
        return int(address.value)

    def copy(self, target: int, source: int, size: int) -> None:
        _call("cuMemcpyAsync", c_size_t(target), c_size_t(source), c_size_t(size), self._handle)

    def wait(self) -> None:
        _call("cuStreamSynchronize", self._handle)

    def measure(self, run: Callable[[], object], warm: bool = False) -> Reading:
        """Two events around the run, with none of the host's time between them.

        That holds if the GPU is still clearing its cache when the host has queued the second event. If it is not, the
        sample is dropped, and more clearing gives the host a longer lead.
        """
        start, end = self._create_event(), self._create_event()
        for scrubs in (1, 4, 16, 64, 256):
            for _ in range(scrubs):
                _call("cuMemsetD32Async", *self._scrub_arguments)
            if warm:
                run()
            _call("cuEventRecord", start, self._handle)
            run()
            _call("cuEventRecord", end, self._handle)
            if _driver().cuEventQuery(start) == _NOT_READY:
                return functools.partial(self._seconds_between, start, end)
        self.wait()
        raise RuntimeError("it waits for the GPU, or takes many milliseconds to launch, so only the host can time it")

    @functools.cached_property
    def _scrub_arguments(self) -> tuple[object, ...]:
        size = _SCRUB_FACTOR * _ask("cuDeviceGetAttribute", c_int, _L2_BYTES, self._device).value
        return c_size_t(self.allocate(size)), 0, c_size_t(size // 4), self._handle

    def _create_event(self) -> c_void_p:
        event: c_void_p = _ask("cuEventCreate", c_void_p, 0)
        self._cleanup.callback(_driver().cuEventDestroy_v2, event)
        return event

    @staticmethod
    def _seconds_between(start: c_void_p, end: c_void_p) -> float:
        _call("cuEventSynchronize", end)
        return float(_ask("cuEventElapsedTime", c_float, start, end).value) / 1e3


def stream_on(device: int, handle: int | None) -> Stream:
    if device >= FIRST_AMD_GPU:
        raise NotImplementedError("Tilewright can time kernels only on NVIDIA's GPUs")
    return HostStream() if device == HOST else CudaStream(device, handle or 0)
