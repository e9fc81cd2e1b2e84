"""Runs each test that takes `device` on the usual devices and its `also_on` ones, or on those that --device names."""

import pytest

from browser import CHROMIUM, Browser
from devices import DEVICES, USUAL_DEVICES


def pytest_configure(config):
    config.addinivalue_line("markers", "also_on(*devices): by default, run on these devices as well")


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        further = [name for mark in metafunc.definition.iter_markers("also_on") for name in mark.args]
        metafunc.parametrize("device", metafunc.config.getoption("device") or [*USUAL_DEVICES, *further], indirect=True)


def pytest_itemcollected(item):
    """So that `-k gpu` selects all that needs one."""
    if "torch" in item.fixturenames or item.path.stem in ("test_cupy", "test_jax"):
        item.extra_keyword_matches.add("gpu")


@pytest.fixture
def device(request):
    return DEVICES[request.param]()


@pytest.fixture
def torch(request):
    """PyTorch, with a GPU."""
    if "gpu" not in (request.config.getoption("device") or DEVICES):
        pytest.skip("--device leaves out the GPU")
    return DEVICES["gpu"]().torch


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("there is no Chromium")
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TILEWRIGHT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield
