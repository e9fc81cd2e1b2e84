"""The attention operators for serving: paged, ragged, latent and low-precision."""

from itertools import pairwise

import numpy as np
import pytest
from ml_dtypes import bfloat16, float8_e4m3fn

from samples import assert_equal, normal, padded, poisoned, wide
from tilewright import ops

from .evaluating import assert_near, evaluate, masked_attention

pytestmark = pytest.mark.also_on("gfx942")

HALF = np.float16


class Paged:
    """Sequences in pages, in shuffled order. What is not live is NaN, and the table's spare places name such a page."""

    def __init__(self, lengths, page_size):
        self.page_size, self.lengths = page_size, padded(lengths, np.int32)
        counts = [-(-length // page_size) for length in lengths]
        self.pages = sum(counts) + 1
        order = 1 + np.random.default_rng(0).permutation(self.pages - 1)
        self.table = padded(np.zeros((len(lengths), max(counts) + 1), np.int32))
        for row, pages in zip(self.table, np.split(order, np.cumsum(counts)), strict=False):
            row[: len(pages)] = pages
        positions = [np.arange(length) for length in lengths]
        self.slots = [
            row[i // page_size] * page_size + i % page_size for row, i in zip(self.table, positions, strict=True)
        ]

    def draw(self, *shape, dtype=HALF, seed=0):
        """A cache, and each sequence's rows."""
        rows = [normal((length, *shape), dtype, seed) for length in self.lengths]
        cache = poisoned((self.pages, self.page_size, *shape), dtype)
        cache[np.divmod(np.concatenate(self.slots), self.page_size)] = np.concatenate(rows)
        return cache, rows


def grouped_attention(q, k, v, seen=True, scale=None):
    """On [tokens, heads, head size]."""
    k, v = (array.repeat(q.shape[1] // array.shape[1], 1) for array in (k, v))
    return masked_attention(*(array.swapaxes(0, 1) for array in (q, k, v)), seen, scale).swapaxes(0, 1)


def decoded(q, keys, values, scale=None):
    return np.concatenate([grouped_attention(q[b, None], keys[b], values[b], scale=scale) for b in range(len(q))])


def test_merged_states_are_attention_over_all_keys(device):
    q, k, v = (normal((2, 2, 37, 24), np.float32, seed) for seed in range(3))
    first = ops.attention(q, k[:, :, :20], v[:, :, :20], mask=lambda b, h, row, column: row > 4, return_lse=True)
    second = ops.attention(q, k[:, :, 20:], v[:, :, 20:], mask=lambda b, h, row, column: row > 2, return_lse=True)
    out, lse = evaluate(device, ops.merge_attention, *first, *second)
    seen = np.arange(37)[:, None] > np.where(np.arange(37) < 20, 4, 2)
    assert_near(out, masked_attention(q, k, v, seen))
    scores = np.where(seen, wide(q) @ wide(k).swapaxes(2, 3) * 24**-0.5, -np.inf)
    assert_near(lse, np.logaddexp.reduce(scores, 3))


@pytest.mark.parametrize(("page_size", "dtype"), [(16, HALF), (256, bfloat16), (3, HALF)])
def test_paged_decode(device, page_size, dtype):
    paged = Paged([5, 300, 0, 128], page_size)
    (k, keys), (v, values) = paged.draw(2, 32, dtype=dtype), paged.draw(2, 24, dtype=dtype, seed=1)
    q = normal((4, 6, 32), dtype)
    assert_near(evaluate(device, ops.paged_decode, q, k, v, paged.table, paged.lengths), decoded(q, keys, values))


def test_shared_prefix_decode(device):
    paged = Paged([5, 40, 0], 16)
    (k, keys), (v, values) = paged.draw(2, 32), paged.draw(2, 32, seed=1)
    q, prefix_k, prefix_v = normal((3, 4, 32), HALF), normal((200, 2, 32), HALF, 2), normal((200, 2, 32), HALF, 3)
    out = evaluate(device, ops.shared_prefix_decode, q, prefix_k, prefix_v, k, v, paged.table, paged.lengths)
    keys, values = (
        [np.concatenate([prefix_k, own]) for own in keys],
        [np.concatenate([prefix_v, own]) for own in values],
    )
    assert_near(out, decoded(q, keys, values), slack=1.5)


@pytest.mark.parametrize(("page_size", "causal"), [(None, False), (None, True), (16, True), (128, True)])
def test_ragged_prefill(device, page_size, causal):
    paged = Paged([7, 290, 3, 0, 140], page_size or 1)
    (k, keys), (v, values) = paged.draw(1, 32), paged.draw(1, 32, seed=1)
    starts = padded(np.cumsum([0, 7, 200, 0, 2, 1]), np.int32)
    q = normal((starts[-1], 2, 32), HALF)
    if page_size:
        out = evaluate(device, ops.paged_attention, q, k, v, starts, paged.table, paged.lengths, causal=causal)
    else:
        k, v, key_starts = padded(np.concatenate(keys)), padded(np.concatenate(values)), np.cumsum([0, *paged.lengths])
        out = evaluate(device, ops.varlen_attention, q, k, v, starts, padded(key_starts), causal=causal)

    expected = []
    for (start, stop), key, value in zip(pairwise(starts), keys, values, strict=True):
        seen = np.tri(stop - start, len(key), len(key) - (stop - start), bool) if causal else True
        expected.append(grouped_attention(q[start:stop], key, value, seen))
    assert_near(out, np.concatenate(expected))


@pytest.mark.parametrize("is_paged", [False, True])
@pytest.mark.parametrize("starts", [[35, 40, 47], [35, 47, 0], [0, 0, 0]])
def test_tokens_of_no_sequence_see_no_key(device, is_paged, starts):
    paged = Paged([9, 9], 16)
    (k, keys), q = paged.draw(1, 24), normal((120, 3, 24), HALF)
    if is_paged:
        operator, arguments = ops.paged_attention, (k, k, padded(starts), paged.table, paged.lengths)
    else:
        k = padded(np.concatenate(keys))
        operator, arguments = ops.varlen_attention, (k, k, padded(starts), padded([0, 9, 18]))
    out, lse = evaluate(device, operator, q, *arguments, return_lse=True)
    owned = (np.arange(120) >= starts[0]) & (np.arange(120) < max(starts))
    assert_near(out, grouped_attention(q, keys[0], keys[0]) * owned[:, None, None])
    assert np.isfinite(lse[owned]).all()
    assert (lse[~owned] == -np.inf).all()


@pytest.mark.parametrize(("page_size", "heads", "latent", "rotary"), [(64, 70, 512, 64), (8, 5, 40, 16)])
def test_latent_decode(device, page_size, heads, latent, rotary):
    paged = Paged([5, 130], page_size)
    cache, rows = paged.draw(latent + rotary)
    q = normal((2, heads, latent + rotary), HALF)
    out = evaluate(device, ops.latent_decode, q, cache, paged.table, paged.lengths, latent, 0.05)
    assert_near(out, decoded(q, [row[:, None] for row in rows], [row[:, None, :latent] for row in rows], 0.05))


@pytest.mark.parametrize("causal", [False, True])
def test_float8_attention(device, causal):
    q, k, v = (normal((1, heads, 200, 64), float8_e4m3fn, seed) for seed, heads in enumerate((2, 1, 1)))
    scales = padded([[0.5, 1.5]], np.float32), padded([[0.75]], np.float32), padded([[3]], np.float32)
    out = evaluate(device, ops.float8_attention, q, k, v, *scales, causal=causal, dtype="float32")
    q, k, v = (wide(array) * scale[..., None, None] for array, scale in zip((q, k, v), scales, strict=True))
    expected = masked_attention(q, k, v, np.tri(200, dtype=bool) if causal else True)
    # Rounding the probabilities to three bits leaves about 0.025.
    assert np.linalg.norm(out - expected) < 0.035 * np.linalg.norm(expected)


def hadamard(depth):
    block = np.ones((1, 1))
    while depth % (2 * len(block)) == 0:
        block = np.kron([[1, 1], [1, -1]], block) * 0.5**0.5
    return np.kron(np.eye(depth // len(block)), block)


@pytest.mark.parametrize(("page_size", "depth"), [(16, 64), (128, 96)])
def test_int4_cache(device, page_size, depth):
    paged, turn = Paged([5, 150], page_size), hadamard(depth)
    slots, shape = np.concatenate(paged.slots), (paged.pages, page_size, 2)
    caches, stored = [], []
    for seed in range(2):
        x = padded(np.concatenate(paged.draw(2, depth, seed=seed)[1]))
        x[..., 3] *= 8
        cache = ops.Int4Cache(poisoned((*shape, depth // 2), np.uint8), poisoned(shape), poisoned(shape))
        evaluate(device, ops.int4_store, cache, x, padded(slots))
        octets, steps, zeros = (array[np.divmod(slots, page_size)] for array in cache)
        codes = np.stack([octets << 4, octets], -1).view(np.int8).reshape(x.shape) >> 4
        assert_equal(np.ptp(codes, 2), 15)
        turned = codes * wide(steps[..., None]) + zeros[..., None]
        assert (abs(turned - wide(x) @ turn) <= steps[..., None] * 0.5001).all()
        caches.append(cache)
        stored.append(np.split(turned @ turn, [5]))

    q = normal((2, 4, depth), HALF)
    assert_near(evaluate(device, ops.int4_decode, q, *caches, paged.table, paged.lengths), decoded(q, *stored), slack=3)


def test_mistakes_are_named():
    paged = Paged([5, 9], 4)
    (k, _), q = paged.draw(2, 32), normal((2, 4, 32), HALF)
    with pytest.raises(ValueError, match=r"`table` must have the shape \[batch, most_pages\], where `q` sets batch"):
        ops.paged_decode(q, k, k, paged.table[:1], paged.lengths)
    with pytest.raises(ValueError, match="`query_starts` must have 3 elements, not 2"):
        ops.paged_attention(q, k, k, paged.lengths, paged.table, paged.lengths)
    with pytest.raises(ValueError, match=r"`prefix_k` must have the shape \[length, kv_heads, depth\]"):
        ops.shared_prefix_decode(q, q, q, k, k, paged.table, paged.lengths)
    with pytest.raises(ValueError, match="1 to 64 elements after its latent ones, not 0"):
        ops.latent_decode(q, k[:, :, 0], paged.table, paged.lengths, 32, 1)
    with pytest.raises(TypeError, match=r"`cache\.codes` must hold uint8"):
        ops.int4_store(ops.Int4Cache(k, k, k), q[:, :2], paged.lengths)
