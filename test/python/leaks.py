"""Notices host memory that repeated work does not give back."""

import ctypes
import gc
import sys


class MallocInfo(ctypes.Structure):
    _fields_ = (("counters", ctypes.c_uint * 10),)


def malloced_bytes():
    mallinfo = ctypes.CDLL(None).mallinfo  # mallinfo2, which counts past 4 GB, needs glibc 2.33.
    mallinfo.restype = MallocInfo
    mapped, in_use = (mallinfo().counters[at] for at in (4, 7))
    return mapped + in_use


def assert_no_host_leak(work, repeats, settle=lambda: None):
    """The smallest leak at each repeat, of 32 bytes or one object, would be many times what this lets pass."""

    def usage_after(count):
        for _ in range(count):
            work()
        settle()
        gc.collect()
        return malloced_bytes(), sys.getallocatedblocks()

    before, after = usage_after(repeats // 10), usage_after(repeats)
    assert after[0] - before[0] < 4 * repeats
    assert after[1] - before[1] < repeats / 100
