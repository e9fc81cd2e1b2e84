"""Holds default code to `exact=True`: the same NaNs, infinities and integers, and not much more error."""

import re
from dataclasses import replace

import ml_dtypes
import numpy as np

from fuzz.launch import Array, allocate

#: An error may be this many times the largest of exact mode's in its row, plus as many ulps of the sum's terms.
ERROR_MULTIPLE = 8
FLOAT32 = np.finfo(np.float32)


def widened_source(source):
    """The same kernel with every tile of float64, given such arrays."""
    source = re.sub(r"tw\.(float32|float16|bfloat16)", "tw.float64", source)
    return re.sub(r"(tw\.zeros\(\(\d+, \d+\)|tw\.full\(\(\d+, \d+\), -tw\.inf)\)", r"\1, tw.float64)", source)


def run_in_float64(kernel, case, magnitudes=False):
    """Each output. With `magnitudes`, nothing cancels in a sum, so that is the size of its terms."""
    _, values = allocate(case.arguments)
    wide = {}
    for (name, recipe), value in zip(case.arguments.items(), values, strict=True):
        if isinstance(recipe, Array) and "float" in recipe.dtype:
            value = np.abs(value) if magnitudes and getattr(recipe, "summed", False) else value
            value = value.astype(np.float64)
        wide[name] = float(np.float32(value)) if isinstance(value, float) else value
    kernel(*wide.values())
    return {name: wide[name].astype(np.float64) for name in case.written}


def outputs_in(case, memories):
    return {name: replace(case.arguments[name], dtype="float64").view(memories[name]) for name in case.written}


def _same(a, b):
    return (a == b) | (np.isnan(a) & np.isnan(b))


def _finite(array):
    return np.where(np.isfinite(array), np.abs(array), 0)


def _weights(case):
    arrays = [each for each in case.arguments.values() if getattr(each, "summed", False)]
    return [each.view(each.allocate()).astype(np.float64) for each in arrays]


def _flushed(case):
    """What the sum of a row may lose when subnormal results are flushed, each of which may have a weight."""
    return 2 * float(FLOAT32.tiny) * max([1, *(_finite(each).sum() for each in _weights(case))])


def find_unfaithful(case, name, default, exact, true, size):
    """Where `default` is wrong. `true` is the result in float64, and `size` that of its terms."""
    if "int" in case.arguments[name].dtype:
        return (default != exact) & (default != true)
    with np.errstate(all="ignore"):
        ulp = float(ml_dtypes.finfo(getattr(ml_dtypes, case.rounding, case.rounding)).eps)
        error = _finite(exact - true).max(1, keepdims=True, initial=0)
        allowed = ERROR_MULTIPLE * (error + ulp * np.maximum(_finite(size), _finite(true))) + _flushed(case)
        is_near = np.abs(default - true) <= allowed
        # Exact mode is no standard where its own overflow, or underflow, has spoilt it.
        is_spoilt = np.where(np.isfinite(true), ~np.isfinite(exact), ~_same(exact, true))
        may_overflow = ~(size < FLOAT32.max) & np.isfinite(true)
        # An infinite weight makes NaN of a flushed term.
        is_flushed = np.isinf(exact) & np.isnan(default) & any(np.isinf(each).any() for each in _weights(case))
        is_hidden = np.isnan(exact) & case.hides
    return ~(_same(default, exact) | is_near | is_spoilt | may_overflow | is_flushed | is_hidden)
