"""Trimmed loops run every step that counts, and no other."""

import random

import numpy as np
import pytest

import tilewright as tw
from transforms.comparing import blank, normal, optimize

ROWS, STEP, QUERIES, KEYS = 32, 40, 200, 300


@tw.kernel
def masked_sums(x, out, limits, start, w, mask: tw.Const):
    for m in tw.grid(tw.tiles(QUERIES, ROWS)):
        total = tw.zeros((ROWS, 1))
        for n in tw.tiles(start, KEYS, STEP):
            seen = mask(m.index[:, None], n.index[None, :], w, limits[0])
            total += (tw.where(seen, x[0, m, n], 0.0) * x[1, m, n]).sum(1, keepdims=True)
        out[m, :1] = total


MASKS = {
    "causal": lambda i, j, w, limit: j <= i,
    "strict": lambda i, j, w, limit: i > j,
    "anticausal": lambda i, j, w, limit: j >= i,
    "negated": lambda i, j, w, limit: ~(j > i),
    "end-aligned": lambda i, j, w, limit: j <= i + (limit - QUERIES),
    "window": lambda i, j, w, limit: (j <= i) & (i - j < w),
    "both ways": lambda i, j, w, limit: abs(i - j) <= w,
    "clamped": lambda i, j, w, limit: j <= tw.minimum(i, limit),
    "ragged": lambda i, j, w, limit: j < limit,
    "prefix": lambda i, j, w, limit: (j <= i) | (j < w),
    "switched": lambda i, j, w, limit: (j <= i) | (w > 40),
    "diagonal": lambda i, j, w, limit: j == i + w,
    "strided": lambda i, j, w, limit: 3 * j + 7 <= 2 * i,
    "blocks": lambda i, j, w, limit: j // 8 <= i,
}


@pytest.mark.parametrize("name", MASKS)
@pytest.mark.parametrize(("start", "w", "limit"), [(0, 33, 250), (8, 41, 81)])
def test_skips_exactly_the_hidden_steps(name, start, w, limit):
    i, j = np.arange(QUERIES + ROWS)[:, None], np.arange(KEYS + STEP)[None, :]
    mask = MASKS[name] if name != "clamped" else lambda i, j, w, limit: j <= np.minimum(i, limit)
    seen = np.broadcast_to(mask(i, j, w, limit), (i.size, j.size))
    x = normal(2, QUERIES, KEYS)
    expected = (np.where(seen[:QUERIES, :KEYS], x[0], 0) * x[1])[:, start:].sum(1, keepdims=True)
    # A step that runs multiplies its zeros by these.
    for row in range(0, QUERIES, ROWS):
        for column in range(start, KEYS, STEP):
            if not seen[row : row + ROWS, column : column + STEP].any():
                x[1, row : row + ROWS, column : column + STEP] = np.nan

    outcome = optimize(masked_sums, x, blank(QUERIES, 1), np.array([limit]), start, w, mask=MASKS[name])
    np.testing.assert_allclose(outcome.optimized[1], expected, atol=1e-4)
    assert outcome.count("scf.if") == 1


def random_mask(dice, depth=2):
    def number(i, j):
        terms = [f"{dice.randint(-2, 2)} * {i}", f"{dice.randint(-2, 2)} * {j}", dice.choice(["w", "limit", "-w", "0"])]
        text = f"({' + '.join(terms)} + {dice.randint(-60, 60)})"
        wrappers = ["{}", "{}", "{}", "({} // 7)", "({} % 50)", "abs({})", "tw.minimum({}, i)", "tw.maximum({}, w)"]
        return dice.choice(wrappers).format(text)

    if depth == 0 or dice.random() < 0.3:
        return f"({number('i', 'j')} {dice.choice(['<', '<=', '>', '>=', '==', '!='])} {dice.choice(['i', 'j', 'w'])})"
    return (
        f"{dice.choice(['', '~'])}({random_mask(dice, depth - 1)} {dice.choice('&&|')} {random_mask(dice, depth - 1)})"
    )


@pytest.mark.parametrize("seed", range(30))
def test_random_masks(seed, tmp_path):
    dice = random.Random(seed)
    source = tmp_path / "mask.py"
    source.write_text(f"def mask(i, j, w, limit):\n    return {random_mask(dice)}\n")
    names = {"tw": tw}
    exec(compile(source.read_text(), source, "exec"), names)
    # The last two make the mask's arithmetic wrap.
    limit = dice.choice([0, 100, -70, 2**63 - 20, -(2**63) + 20])
    arguments = np.rint(normal(2, QUERIES, KEYS)), blank(QUERIES, 1), np.array([limit]), dice.randint(-50, 50)
    optimize(masked_sums, *arguments, dice.randint(-100, 100), mask=names["mask"]).assert_close(0)


@tw.kernel
def causal_loop(x, out, t, step: tw.Const):
    for m in tw.grid(tw.tiles(QUERIES, ROWS)):
        state = tw.zeros((ROWS, 1))
        for n in tw.tiles(KEYS, STEP):
            state = step(state, n.index[None, :] <= m.index[:, None], x[m, n], t)
        out[m, :1] = state


@pytest.mark.parametrize(
    "step",
    [
        lambda state, seen, x, t: state * 0.5 + tw.where(seen, x, 0.0).sum(1, keepdims=True),
        lambda state, seen, x, t: state + tw.where(seen, x, 1.0).sum(1, keepdims=True),
        lambda state, seen, x, t: tw.minimum(state, tw.where(seen, x, -tw.inf).max(1, keepdims=True)),
        lambda state, seen, x, t: tw.maximum(state, tw.where(seen, x, -tw.inf).max(1, keepdims=True) * t),
        lambda state, seen, x, t: state + tw.tanh(tw.where(seen, x, -tw.inf)).sum(1, keepdims=True),
        lambda state, seen, x, t: tw.where(seen, x, 0.0).sum(1, keepdims=True),
    ],
)
def test_keeps_hidden_steps_that_count(step):
    optimize(causal_loop, normal(QUERIES, KEYS), blank(QUERIES, 1), -1.0, step=step).assert_close()
