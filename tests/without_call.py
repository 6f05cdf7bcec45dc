"""Runs a command as on a kernel that lacks one system call: `python without_call.py NUMBER COMMAND...`."""

import ctypes
import errno
import os
import struct
import sys

NO_NEW_PRIVILEGES, SET_SECCOMP, BY_FILTER = 38, 22, 2

if __name__ == "__main__":
    instructions = [
        (0x20, 0, 0, 0),  # Load the number of the system call.
        (0x15, 0, 1, int(sys.argv[1])),  # Unless it is this one, skip the next instruction.
        (0x06, 0, 0, 0x50000 | errno.ENOSYS),  # Fail.
        (0x06, 0, 0, 0x7FFF0000),  # Allow.
    ]
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in instructions))
    described = struct.pack("HP", len(instructions), ctypes.addressof(program))
    prctl = ctypes.CDLL(None).prctl
    assert not prctl(*map(ctypes.c_long, (NO_NEW_PRIVILEGES, 1, 0, 0, 0)))
    assert not prctl(SET_SECCOMP, ctypes.c_long(BY_FILTER), described)
    os.execv(sys.argv[2], sys.argv[2:])
