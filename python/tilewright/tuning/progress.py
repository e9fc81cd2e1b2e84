"""A progress bar on the standard error stream."""

from __future__ import annotations

import sys

_WIDTH = 24


class Progress:
    def __init__(self, title: str, wanted: bool | None) -> None:
        """By default it shows in terminals and notebooks, and stays out of logs."""
        watched = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        self._shown = watched if wanted is None else wanted
        self._title = title
        self._length = 0

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        if self._length:
            self._draw("")

    def show(self, stage: str, done: int, total: int) -> None:
        if self._shown:
            self._draw(f"{self._title}: {stage:<9} [{'#' * (_WIDTH * done // total):<{_WIDTH}}] {done}/{total}")

    def _draw(self, line: str) -> None:
        print(f"\r{line:<{self._length}}", end="" if line else "\r", file=sys.stderr, flush=True)
        self._length = len(line)
