"""Runs a function in a process of its own, since a kernel that hangs or faults takes its process's GPU with it."""

from __future__ import annotations

import multiprocessing
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import TypeVar

T = TypeVar("T")


class CheckError(Exception):
    """What went wrong, in words for the report."""


def _serve(function: Callable[[], object], results: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends this process.
    try:
        results.send(function())
    except CheckError as error:
        results.send(error)
    except Exception as error:
        results.send(CheckError(f"{type(error).__name__}: {error}"))


def run_isolated(function: Callable[[], T], seconds: float) -> T:
    """The function and its result are pickled. An exception, a crash or running past the limit is a `CheckError`."""
    context = multiprocessing.get_context("spawn")
    results, their_end = context.Pipe(duplex=False)
    process = context.Process(target=_serve, args=(function, their_end))
    process.start()
    their_end.close()
    try:
        if not results.poll(seconds):
            raise CheckError(f"it did not finish within {seconds:g} s")
        outcome: T | CheckError = results.recv()
    except EOFError:
        process.join()
        code = process.exitcode or 0
        cause = f"died of {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
        raise CheckError(f"its process {cause}") from None
    finally:
        # No wait for it, since a driver may hold on to a process whose kernel hangs.
        process.kill()
        results.close()
    if isinstance(outcome, CheckError):
        raise outcome
    return outcome
