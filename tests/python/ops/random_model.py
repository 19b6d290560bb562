"""Perch's random numbers, from Philox as its authors describe it and SciPy's normal quantile."""

import numpy as np
import scipy.special

LOW = 0xFFFFFFFF


def philox(counter, key):
    """Philox4x32-10, on four and two words that are held in u64."""
    (a, b, c, d), (first, second) = ([np.uint64(x) for x in words] for words in (counter, key))
    for _ in range(10):
        p, q = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = (q >> 32) ^ b ^ first, q & LOW, (p >> 32) ^ d ^ second, p & LOW
        first, second = (first + 0x9E3779B9) & LOW, (second + 0xBB67AE85) & LOW
    return a, b, c, d


def words_at(index, seed, draw=0, spare=False):
    index, seed, draw = (np.asarray(x).astype(np.uint64) for x in (index, seed, draw))
    block = draw >> 2 | np.uint64(spare << 63)
    words = philox((index & LOW, index >> 32, block & LOW, block >> 32), (seed & LOW, seed >> 32))
    return np.choose(np.int64(draw & 3), words)


def bits(shape, seed, draw, width):
    index = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    high = words_at(index, seed, draw)
    return high << 32 | words_at(index, seed, draw, spare=True) if width == 64 else high


def random_bits(shape, seed, draw=0):
    return np.uint32(bits(shape, seed, draw, 32))


def random_uniform(shape, seed, draw=0, type="f32"):
    if type == "f64":
        return (bits(shape, seed, draw, 64) >> 11) / 2.0**53
    return np.float32((bits(shape, seed, draw, 32) >> 8) / 2.0**24)


def random_normal(shape, seed, draw=0, type="f32"):
    """In f64 for either type."""
    width = int(type[1:])
    word = bits(shape, seed, draw, width)
    from_end = np.minimum(word, np.uint64(2**width - 1) - word)
    below = scipy.special.ndtri((from_end + 0.5) / 2.0**width)
    return np.where(word == from_end, below, -below)


RANDOM_OPS = {each.__name__: each for each in (random_bits, random_uniform, random_normal)}
