"""Measuring in another process, so that a fault or a hang on the GPU costs only its own case."""

import faulthandler
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import torch

from benchmarks.contest import Outcome, Settings, hold_contest
from benchmarks.table import Case


def _start_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def _describe_machine() -> str:
    if not torch.cuda.is_available():
        sys.exit("error: the benchmarks need a GPU, and PyTorch finds none")
    versions = f"PyTorch {torch.__version__}, CUDA {torch.version.cuda}, cuDNN {torch.backends.cudnn.version()}"
    return f"{torch.cuda.get_device_name()}; {versions}"


def _measure(case: Case, settings: Settings, rounds: int, timeout: int) -> Outcome:
    faulthandler.dump_traceback_later(timeout, exit=True)
    try:
        torch.manual_seed(0)
        return hold_contest(case.enter(settings), rounds)
    except Exception as error:
        # Not every library's exceptions survive pickling.
        raise RuntimeError(f"{type(error).__name__}: {error}") from None
    finally:
        faulthandler.cancel_dump_traceback_later()


class Worker:
    def __init__(self, settings: Settings, rounds: int) -> None:
        self.settings = settings
        self.rounds = rounds
        self.process = _start_process()

    def describe_machine(self) -> str:
        return self.process.submit(_describe_machine).result()

    def measure(self, case: Case, timeout: int) -> Outcome:
        try:
            return self.process.submit(_measure, case, self.settings, self.rounds, timeout).result()
        except BrokenProcessPool:
            failure = f"the process crashed, or took more than {timeout} s"
        except RuntimeError as error:
            failure = str(error)
        self.process.shutdown()
        self.process = _start_process()
        return Outcome(failures=[failure])
