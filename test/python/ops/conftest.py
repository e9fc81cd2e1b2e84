import numpy as np
import pytest

from tilewright.ops import tensors


@pytest.fixture(autouse=True)
def poisoned_allocations(monkeypatch):
    """An element that an operator leaves unwritten is NaN or -1, and not whatever was freed last, such as zeros."""
    allocate = tensors._allocate

    def poisoned(*args, **kwargs):
        array = allocate(*args, **kwargs)
        if isinstance(array, np.ndarray):
            array.view(f"i{array.itemsize}")[...] = -1
        elif array.is_floating_point():
            array.fill_(np.nan)
        return array

    monkeypatch.setattr(tensors, "_allocate", poisoned)
