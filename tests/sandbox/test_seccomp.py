"""What the seccomp filter decides, on each architecture. test_isolation.py shows that the kernel applies it.

The program is interpreted here, with system call numbers from libseccomp, so that a wrong number of ours fails.
"""

import ctypes
import ctypes.util
import errno
import struct
import sys

import pytest

from pytest_lingtest.sandbox.seccomp import seccomp_filter

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="seccomp is part of Linux")

ALLOW, EPERM, ENOSYS = 0x7FFF0000, 0x50000 | errno.EPERM, 0x50000 | errno.ENOSYS
CLONE_NEWUSER, CLONE_THREAD = 0x10000000, 0x10000
MAP_SHARED, MAP_PRIVATE = 1, 2
AF_UNIX, AF_INET, AF_INET6, AF_NETLINK, AF_VSOCK = 1, 2, 10, 16, 40
ALWAYS_DENIED = [
    *("add_key", "keyctl", "request_key", "bpf", "io_uring_setup", "ptrace", "unshare"),
    *("memfd_create", "memfd_secret", "mq_open", "msgget", "semget", "shmget"),
]
DECISIONS = {
    **{(name,): EPERM for name in ALWAYS_DENIED},
    **{(name,): ALLOW for name in ("read", "write", "openat", "execve", "connect")},
    ("clone3",): ENOSYS,
    ("clone", CLONE_THREAD): ALLOW,
    ("clone", CLONE_THREAD | CLONE_NEWUSER): EPERM,
    ("mmap", 0, 0, 0, MAP_PRIVATE): ALLOW,
    ("mmap", 0, 0, 0, MAP_SHARED): EPERM,
    **{("socket", family): ALLOW for family in (AF_UNIX, AF_INET, AF_INET6)},
    **{("socket", family): EPERM for family in (AF_NETLINK, AF_VSOCK)},
}


@pytest.fixture(scope="module")
def libseccomp():
    library = ctypes.CDLL(ctypes.util.find_library("seccomp") or pytest.skip("libseccomp is not installed"))
    library.seccomp_arch_resolve_name.restype = ctypes.c_uint32
    return library


def interpret(program, architecture, number, arguments=()):
    data = struct.pack("<IIQ6Q", number, architecture, 0, *(*arguments, *[0] * 6)[:6])  # struct seccomp_data
    instructions, position, register = list(struct.iter_unpack("<HBBI", program)), 0, 0
    while True:
        code, if_true, if_false, operand = instructions[position]
        position += 1
        if code == 0x06:
            return operand
        if code == 0x20:
            (register,) = struct.unpack_from("<I", data, operand)
        else:
            holds = {0x15: register == operand, 0x35: register >= operand, 0x45: register & operand}[code]
            position += if_true if holds else if_false


def decide(libseccomp, machine, caller, name, *arguments):
    architecture = libseccomp.seccomp_arch_resolve_name(caller.encode())
    number = libseccomp.seccomp_syscall_resolve_name_arch(architecture, name.encode())
    if number < 0:
        pytest.skip(f"this libseccomp does not know {name}")
    if caller == "x32":  # the kernel reports x32 as x86_64, with a high bit in the number
        architecture = libseccomp.seccomp_arch_resolve_name(b"x86_64")
    return interpret(seccomp_filter(machine), architecture, number, arguments)


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_each_system_call_is_allowed_or_denied(libseccomp, machine):
    assert {call: decide(libseccomp, machine, machine, *call) for call in DECISIONS} == DECISIONS


@pytest.mark.parametrize(("machine", "caller"), [("x86_64", "x86"), ("x86_64", "x32"), ("aarch64", "arm")])
def test_calls_by_the_numbers_of_a_32_bit_abi_are_denied(libseccomp, machine, caller):
    assert decide(libseccomp, machine, caller, "read") == EPERM


def test_an_unknown_machine_gets_no_filter():
    assert seccomp_filter("riscv64") is None
