"""Whose a loopback connection is. Linux tells by sock_diag(7); its table in /proc takes 20 ms to read."""

import ipaddress
import os
import socket
import struct
from functools import cache

Address = tuple[str, int]

_NETLINK_SOCK_DIAG, _BY_FAMILY, _REQUEST, _ANY = 4, 20, 1, 0xFFFFFFFF
_OWNER_OFFSET = 80


def is_own_account(client: Address, server: Address) -> bool:
    """Whether this account or root made the connection. True on a system that cannot tell."""
    return not _system_tells() or _owner(client, server) in (0, os.geteuid())


@cache
def _system_tells() -> bool:
    if not hasattr(socket, "AF_NETLINK"):
        return False
    try:
        with (
            socket.create_server(("127.0.0.1", 0)) as listener,
            socket.create_connection(listener.getsockname()) as own,
        ):
            return _owner(own.getsockname(), own.getpeername()) == os.geteuid()
    except OSError:
        return False


def _owner(client: Address, server: Address) -> int | None:
    ends = [ipaddress.ip_address(host) for host, _ in (client, server)]
    family = socket.AF_INET if ends[0].version == 4 else socket.AF_INET6
    request = struct.pack("=BBxxI", family, socket.IPPROTO_TCP, _ANY)
    request += struct.pack(
        "!HH16s16sIII", client[1], server[1], ends[0].packed, ends[1].packed, 0, _ANY, _ANY
    )
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(struct.pack("=IHHII", 16 + len(request), _BY_FAMILY, _REQUEST, 0, 0) + request)
        answer = kernel.recv(4096)
    if struct.unpack_from("=H", answer, 4) != (_BY_FAMILY,):
        return None
    owner, inode = struct.unpack_from("=II", answer, _OWNER_OFFSET)
    # A socket that has been closed would pass for root's.
    return int(owner) if inode else None
