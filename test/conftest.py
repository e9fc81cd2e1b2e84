"""Declares --device. Until pytest knows the option it takes its value for a path, and then looks only this far."""

import pytest

from devices import DEVICES


def pytest_addoption(parser):
    parser.addoption(
        "--device", action="append", choices=list(DEVICES), help="where kernels run; repeat it for several"
    )


def pytest_configure(config):
    # Whoever names the GPU must not take a run of skipped tests for a pass.
    for name in config.getoption("device") or ():
        try:
            DEVICES[name]()
        except pytest.skip.Exception as absence:
            raise pytest.UsageError(f"--device {name}: {absence}") from None
