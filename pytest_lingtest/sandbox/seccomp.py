"""A seccomp filter (a BPF program) for bubblewrap.

It closes what namespaces and resource limits leave open: new user namespaces (and so new mounts), memory that belongs
to no process, the kernel's key rings, and socket families, such as vsock, that no network namespace confines.

It is assembled here because libseccomp's bindings would make users install that system library.
"""

import errno
import socket
import struct

# machine: (its index in each pair of system call numbers below, its AUDIT_ARCH_* value)
_ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
_CLONE, _CLONE3, _MMAP, _SOCKET = (56, 220), (435, 435), (9, 222), (41, 198)
_DENIED = {
    "add_key": (248, 217),
    "bpf": (321, 280),
    "io_uring_setup": (425, 425),
    "keyctl": (250, 219),
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "mq_open": (240, 180),
    "msgget": (68, 186),
    "ptrace": (101, 117),
    "request_key": (249, 218),
    "semget": (64, 190),
    "shmget": (29, 194),
    "unshare": (272, 97),
}
_CLONE_NEWUSER = 0x10000000
_MAP_SHARED = 0x1
_X32_CALLS = 0x40000000

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT, _FOURTH_ARGUMENT = 0, 4, 16, 40  # offsets in struct seccomp_data


def _op(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("<HBBI", code, skip_if_true, skip_if_false, value)


_ALLOW = _op(_RETURN, 0x7FFF0000)
_DENY = _op(_RETURN, 0x00050000 | errno.EPERM)
_UNKNOWN = _op(_RETURN, 0x00050000 | errno.ENOSYS)


def _when(test: int, value: int, *then: bytes) -> list[bytes]:
    return [_op(test, value, skip_if_false=len(then)), *then]


def seccomp_filter(machine: str) -> bytes | None:
    """The BPF program for a processor, or None if we do not know its call numbers."""
    if machine not in _ARCHITECTURES:
        return None
    column, architecture = _ARCHITECTURES[machine]
    argument = _op(_LOAD, _FIRST_ARGUMENT)
    families = [
        op for family in (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6) for op in _when(_IF_EQUAL, family, _ALLOW)
    ]
    program = [
        _op(_LOAD, _ARCHITECTURE),
        _op(_IF_EQUAL, architecture, skip_if_true=1),
        _DENY,
        _op(_LOAD, _NUMBER),
        *_when(_IF_AT_LEAST, _X32_CALLS, _DENY),
        *(op for numbers in _DENIED.values() for op in _when(_IF_EQUAL, numbers[column], _DENY)),
        *_when(_IF_EQUAL, _CLONE3[column], _UNKNOWN),  # a filter cannot read its flags; libc then falls back on clone
        *_when(_IF_EQUAL, _CLONE[column], argument, *_when(_IF_ANY_BIT, _CLONE_NEWUSER, _DENY), _ALLOW),
        *_when(_IF_EQUAL, _MMAP[column], _op(_LOAD, _FOURTH_ARGUMENT), *_when(_IF_ANY_BIT, _MAP_SHARED, _DENY), _ALLOW),
        *_when(_IF_EQUAL, _SOCKET[column], argument, *families, _DENY),
        _ALLOW,
    ]
    return b"".join(program)
