"""Keeps the memory of one picture for the next, but not for ever."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MOST_ARENAS = -1, -3, -8
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def reuse_freed_memory() -> None:
    """glibc hands each freed picture back to the kernel, and faulting it in again costs as much as
    decoding it. Larger blocks than a 2-megapixel picture still go back at once."""
    if _GLIBC is not None:
        mallopt = _GLIBC.mallopt
        mallopt(_MMAP_THRESHOLD, 10 * 2**20)
        mallopt(_TRIM_THRESHOLD, 24 * 2**20)
        # Or each thread would keep that much to itself.
        mallopt(_MOST_ARENAS, 2)


def release_freed_memory() -> None:
    """Even from the middle of the heap, where one large photo would otherwise leave its mark."""
    if _GLIBC is not None:
        _GLIBC.malloc_trim(0)
