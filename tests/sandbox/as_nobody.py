"""Starts bwrap as an ordinary user, so that a suite run by root tests what everyone else gets.

Python may lie in a folder that only root can enter, so each source is first bound under /mnt in a private namespace.
"""

import ctypes
import os
import sys
from pathlib import Path

CLONE_NEWNS, MS_BIND, MS_REC, MS_PRIVATE = 0x20000, 0x1000, 0x4000, 0x40000
NOBODY = 65534

libc = ctypes.CDLL(None, use_errno=True)


def must(result):
    if result:
        raise OSError(ctypes.get_errno(), "a private mount could not be made")


def main(command):
    must(libc.unshare(CLONE_NEWNS))
    must(libc.mount(None, b"/", None, MS_REC | MS_PRIVATE, None))
    must(libc.mount(b"tmpfs", b"/mnt", b"tmpfs", 0, None))
    for index in [index + 1 for index, word in enumerate(command) if word == "--ro-bind"]:
        source, stand_in = Path(command[index]), Path(f"/mnt/{index}")
        stand_in.mkdir() if source.is_dir() else stand_in.touch()
        must(libc.mount(bytes(source), bytes(stand_in), None, MS_BIND | MS_REC, None))
        command[index] = str(stand_in)
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)
    os.execve(command[0], command, {})


if __name__ == "__main__":
    main(sys.argv[1:])
