"""`tw.random` in NumPy."""

import numpy as np

from fuzz.tiles import Tile

LOW_HALF = 2**32 - 1


def _unsigned(value):
    return np.asarray(value.integers() if isinstance(value, Tile) else value, np.int64).astype(np.uint64)


def philox(key, counter):
    keys, words = ([_unsigned(each) & LOW_HALF for each in group] for group in (key, counter))
    for _ in range(10):
        first, second = words[0] * 0xD2511F53, words[2] * 0xCD9E8D57
        words = [
            second >> 32 ^ words[1] ^ keys[0],
            second & LOW_HALF,
            first >> 32 ^ words[3] ^ keys[1],
            first & LOW_HALF,
        ]
        keys = [keys[0] + 0x9E3779B9 & LOW_HALF, keys[1] + 0xBB67AE85 & LOW_HALF]
    return [Tile(word, "uint32") for word in words]


def _words(seed, counter):
    seed, counter = _unsigned(seed), _unsigned(counter)
    return philox((seed & LOW_HALF, seed >> 32), (counter & LOW_HALF, counter >> 32, 0, 0))


def _fraction(word):
    return word.values // 2**8 / 2**24


def bits(seed, counter):
    return _words(seed, counter)[0]


def uniform(seed, counter):
    return Tile(_fraction(bits(seed, counter)), "float32", exact=False, error=0.0)


def normal(seed, counter):
    radius, angle = map(_fraction, _words(seed, counter)[:2])
    return Tile(np.sqrt(-2 * np.log(1 - radius)) * np.cos(2 * np.pi * angle), "float32", exact=False, error=1e-4)
