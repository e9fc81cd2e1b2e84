"""Runs each test that takes `device` on every device at hand, or on those that --device names."""

import pytest

from devices import DEVICES


def pytest_addoption(parser):
    parser.addoption(
        "--device",
        action="append",
        choices=list(DEVICES),
        help="where kernels run; repeat it for several (default: all)",
    )


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        metafunc.parametrize("device", metafunc.config.getoption("device") or list(DEVICES), indirect=True)


@pytest.fixture
def device(request):
    return DEVICES[request.param]()


@pytest.fixture
def torch(request):
    """PyTorch, with a GPU."""
    if "gpu" not in (request.config.getoption("device") or DEVICES):
        pytest.skip("--device leaves out the GPU")
    return DEVICES["gpu"]().torch


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TILEWRIGHT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield
