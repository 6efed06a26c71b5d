"""Keeps the memory of one picture for the next."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MOST_ARENAS = -1, -3, -8


def reuse_freed_memory() -> None:
    """glibc hands each freed picture back to the kernel, and faulting it in again costs as much as
    decoding it. Larger blocks than a 2-megapixel picture still go back at once."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 10 * 2**20)
        mallopt(_TRIM_THRESHOLD, 24 * 2**20)
        # Or each thread would keep that much to itself.
        mallopt(_MOST_ARENAS, 2)
