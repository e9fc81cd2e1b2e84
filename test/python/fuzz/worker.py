"""A process that may crash or hang without taking the fuzzer along."""

import faulthandler
import multiprocessing
import os
import tempfile
from pathlib import Path


class WorkerLostError(Exception):
    """Holds how the process ended, and what it had printed."""


def _serve(connection, directory):
    os.chdir(directory)
    # A new cache, so that every kernel is compiled by this very build.
    os.environ["TILEWRIGHT_CACHE_DIR"] = os.path.join(directory, "cache")
    log = os.open("log", os.O_WRONLY | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    faulthandler.enable()
    while True:
        try:
            function, arguments = connection.recv()
        except EOFError:
            return
        os.ftruncate(log, 0)
        connection.send(function(*arguments))


class Worker:
    """Starts when it is first needed, and again after each loss."""

    def __init__(self, timeout):
        self.timeout = timeout
        self.process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def _start(self):
        self.directory = tempfile.TemporaryDirectory(prefix="tilewright-fuzz-")
        self.log = Path(self.directory.name, "log")
        self.log.touch()
        context = multiprocessing.get_context("spawn")
        self.connection, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end, self.directory.name), daemon=True)
        self.process.start()
        far_end.close()

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.join()
            self.connection.close()
            self.directory.cleanup()
            self.process = None

    def call(self, function, *arguments):
        if not self.process:
            self._start()
        try:
            self.connection.send((function, arguments))
            if self.connection.poll(self.timeout):
                return self.connection.recv()
            ending = "hang"
        except (EOFError, ConnectionError):
            ending = "crash"
            self.process.join(self.timeout)
        output = self.log.read_text(errors="replace")
        self.stop()
        raise WorkerLostError(ending, output)
