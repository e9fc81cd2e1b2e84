import os

import pytest

# By default JAX takes most of a GPU's memory, and leaves none to the other tests.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "4")


@pytest.fixture(params=["cpu", "cuda"])
def place(request):
    """Where a framework keeps its arrays. As with `device`, --device chooses."""
    wanted = request.config.getoption("device")
    if wanted and {"cpu": "interpreter", "cuda": "gpu"}[request.param] not in wanted:
        pytest.skip("--device leaves it out")
    return request.param


@pytest.fixture
def torch_place(place, request):
    if place == "cuda":
        request.getfixturevalue("torch")
    return place
