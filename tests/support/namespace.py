"""A network of the test's own, with only loopback, for servers that may listen everywhere."""

import contextlib
import ctypes
import fcntl
import os
import socket
import struct
import sys

_NETWORK = 0x40000000  # CLONE_NEWNET
_SET_FLAGS, _UP = 0x8914, 1  # SIOCSIFFLAGS, IFF_UP


@contextlib.contextmanager
def own_network():
    """Moves this thread, and what it starts, there. Yields False where it may not."""
    if sys.platform != "linux":
        yield False
        return
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as before:
        if libc.unshare(_NETWORK):
            yield False
            return
        try:
            with socket.socket() as control:
                fcntl.ioctl(control, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
            yield True
        finally:
            assert libc.setns(before.fileno(), _NETWORK) == 0, os.strerror(ctypes.get_errno())
