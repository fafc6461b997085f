"""Matrix products that stay on the caller's thread."""

from collections.abc import Iterator

_MOST = 1 << 18
"""Past so many multiplications OpenBLAS wakes its threads, which then spin on every core."""


def batches(count: int, multiplications: int) -> Iterator[slice]:
    """So many vectors, a few at a time, where each takes so many multiplications."""
    step = max(_MOST // multiplications, 1)
    return (slice(start, start + step) for start in range(0, count, step))
