"""Giving freed memory back."""

import ctypes
import platform


def release_memory() -> None:
    """Return freed arrays to the system. glibc keeps those under 32 MB, which in a global fit add up to 0.5 GB."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
