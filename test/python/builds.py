"""The checkout and its build, for the tests that run programs."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build"
#: `utils/pack` leaves the build's results, and no means to build.
IS_PACKED = not (BUILD / "build.ninja").exists()
needs_build = pytest.mark.skipif(IS_PACKED, reason="a packed build has no stand-in driver and no MLIR")
ON_STAND_IN = {"LD_LIBRARY_PATH": f"{BUILD}/test/StandIn:{BUILD}/test/StandIn/Hip", "STAND_IN_TRACE": "1"}


def attempt(*command, cwd=None, **environment):
    """Standard error is part of the output."""
    return subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env={**os.environ, **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def run(*command, **options):
    done = attempt(*command, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout
