"""Finds out whether a program that is attached to OpenCode's server has asked not to be recorded.

`opencode attach` and `opencode run --attach` load no plugin of the server's and send it nothing of their environment,
so the operating system is asked: who holds the other end of each connection, and what is MEMLAB there?
"""

from contextlib import suppress
from typing import Any, NamedTuple

import psutil

from memlab import tr

_RELAYS = ("sshd", "sshd-session", "socat", "docker-proxy")  # the real client is behind them


class Wish(NamedTuple):
    word: str = ""  # off, no-store or nothing
    notice: str | None = None


def strictest_wish(server_pid: int, port: int, servers_word: str) -> Wish:
    """OpenCode does not say which client sent a prompt, so the strictest one speaks for all."""
    peers = _peers(server_pid, port)
    words = _words_by_address(port)
    found = {words[peer] for peer in peers if peer in words}
    if found - {"", "on", "no-store"}:
        return Wish("off", tr("memlab: nothing is recorded while a client with MEMLAB=off is attached to this server."))
    unknown = peers - words.keys()
    if unknown and servers_word != "on" and unknown & _peers(server_pid, port):  # and it has not just hung up
        notice = tr(
            "memlab: nothing is recorded, since a client's MEMLAB cannot be seen from this server. "
            "Start the server with MEMLAB=on to record such clients."
        )
        return Wish("off", notice)
    if "no-store" in found:
        notice = tr("memlab: nothing is recorded while a client with MEMLAB=no-store is attached to this server.")
        return Wish("no-store", notice)
    return Wish()


def _peers(server_pid: int, port: int) -> set[tuple[str, int]]:
    connections = psutil.Process(server_pid).net_connections("tcp")
    return {_address(one.raddr) for one in connections if _is_open(one) and one.laddr.port == port}


def _words_by_address(port: int) -> dict[tuple[str, int], str]:
    """Read MEMLAB of each local process that is connected to the port, where the system allows it."""
    words = {}
    for pid, connection in _local_connections():
        if pid and connection.raddr and connection.raddr.port == port:
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                if process.name() not in _RELAYS:
                    words[_address(connection.laddr)] = process.environ().get("MEMLAB", "").strip().lower()
    return words


def _local_connections() -> list[tuple[int | None, Any]]:
    with suppress(psutil.AccessDenied):  # macOS gives the whole list only to root
        return [(connection.pid, connection) for connection in psutil.net_connections("tcp")]
    found: list[tuple[int | None, Any]] = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [(process.pid, connection) for connection in process.net_connections("tcp")]
    return found


def _is_open(connection: Any) -> bool:
    return bool(connection.status == psutil.CONN_ESTABLISHED)


def _address(address: Any) -> tuple[str, int]:
    return address.ip.removeprefix("::ffff:"), address.port
