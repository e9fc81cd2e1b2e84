"""Declares --device. Until pytest knows the option it takes its value for a path, and then looks only this far."""

from devices import DEVICES


def pytest_addoption(parser):
    parser.addoption("--device", action="append", choices=list(DEVICES), help="where kernels run; repeat it for several")
