"""SplitMix64 streams. A stream is one `uint64` in an array, so it can be stored and resumed."""

import numpy as np

from e2tui.search.kernels.jit import Pointer, as_int, inline


@inline
def draw_uniform(stream: Pointer) -> float:
    """Return a uniform sample from [0, 1)."""
    bits = stream[0] + np.uint64(0x9E3779B97F4A7C15)
    stream[0] = bits
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(as_int((bits ^ (bits >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53


@inline
def draw_integer(stream: Pointer, limit: int) -> int:
    return int(draw_uniform(stream) * limit)
