"""Measuring in other processes, so that a fault or a hang on the GPU costs only its own case.

Several cases may be prepared at once, since that is mostly compiling. Each is then timed with the GPU to itself.
"""

import contextlib
import faulthandler
import multiprocessing
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool

import torch

from benchmarks.contest import Contender, Outcome, Settings, hold_contest
from benchmarks.table import Case

#: In a worker's process, the case that waits to be timed.
_prepared: list[Mapping[str, Contender]] = []


def _describe_machine() -> str:
    if not torch.cuda.is_available():
        sys.exit("error: the benchmarks need a GPU, and PyTorch finds none")
    versions = f"PyTorch {torch.__version__}, CUDA {torch.version.cuda}, cuDNN {torch.backends.cudnn.version()}"
    return f"{torch.cuda.get_device_name()}; {versions}"


def _prepare(enter: Callable, settings: Settings) -> None:
    torch.manual_seed(0)
    contenders = enter(settings)
    for contender in contenders.values():
        with contextlib.suppress(Exception):  # The contest meets it again, and reports it.
            contender.run()
    torch.cuda.synchronize()
    _prepared.append(contenders)


def _measure(rounds: int) -> Outcome:
    return hold_contest(_prepared.pop(), rounds)


def _guarded(timeout: int, step: Callable, *arguments):
    faulthandler.dump_traceback_later(timeout, exit=True)
    try:
        result = step(*arguments)
        torch.cuda.empty_cache()
        return result
    except Exception as error:
        # Not every library's exceptions survive pickling.
        raise RuntimeError(f"{type(error).__name__}: {error}") from None
    finally:
        faulthandler.cancel_dump_traceback_later()


def _start_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


class Workers:
    def __init__(self, count: int, settings: Settings, rounds: int) -> None:
        self.settings = settings
        self.rounds = rounds
        self.processes = [_start_process() for _ in range(count)]
        self.descriptions = [process.submit(_describe_machine) for process in self.processes]

    def describe_machine(self) -> str:
        return self.descriptions[0].result()

    def measure(self, cases: Sequence[tuple[Case, int]]) -> Iterator[Outcome]:
        """The outcome of each case, which comes with the seconds that it may take."""
        for first in range(0, len(cases), len(self.processes)):
            wave = cases[first : first + len(self.processes)]
            preparations = [
                process.submit(_guarded, timeout, _prepare, case.enter, self.settings)
                for process, (case, timeout) in zip(self.processes, wave, strict=False)
            ]
            wait(preparations)
            for place, (_, timeout) in enumerate(wave):
                yield self._finish(place, preparations[place], timeout)

    def _finish(self, place: int, preparation: Future, timeout: int) -> Outcome:
        try:
            preparation.result()
            return self.processes[place].submit(_guarded, timeout, _measure, self.rounds).result()
        except BrokenProcessPool:
            failure = f"the process crashed, or took more than {timeout} s"
        except RuntimeError as error:
            failure = str(error)
        self.processes[place].shutdown()
        self.processes[place] = _start_process()
        return Outcome(failures=[failure])
