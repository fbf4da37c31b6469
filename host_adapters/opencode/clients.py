"""Finds out whether a program that is attached to OpenCode's server has asked not to be recorded.

A plugin learns nothing of a client's environment, in either version. So the operating system is asked: who holds the
other end of each connection, and what is MEMLAB there?
"""

from contextlib import suppress
from typing import Any, NamedTuple

import psutil

from memlab import tr

_RELAYS = ("sshd", "sshd-session", "socat", "docker-proxy")  # the real client is behind them


class Wish(NamedTuple):
    word: str = ""  # off, no-store or nothing
    notice: str | None = None


def strictest_wish(server_pid: int, servers_word: str) -> Wish:
    """OpenCode does not say which client sent a prompt, so the strictest one speaks for all."""
    ports = {one.laddr.port for one in _connections(server_pid) if one.status == psutil.CONN_LISTEN}
    peers = _peers(server_pid, ports)
    words = _words_by_address(server_pid, ports)
    found = {words[peer] for peer in peers if peer in words}
    if found - {"", "on", "no-store"}:
        return Wish("off", tr("memlab: nothing is recorded while a client with MEMLAB=off is attached to this server."))
    unknown = peers - words.keys()
    if unknown and servers_word != "on" and unknown & _peers(server_pid, ports):  # and it has not just hung up
        notice = tr(
            "memlab: nothing is recorded, since a client's MEMLAB cannot be seen from this server. "
            "Start the server with MEMLAB=on to record such clients."
        )
        return Wish("off", notice)
    if "no-store" in found:
        notice = tr("memlab: nothing is recorded while a client with MEMLAB=no-store is attached to this server.")
        return Wish("no-store", notice)
    return Wish()


def _connections(pid: int) -> list[Any]:
    return list(psutil.Process(pid).net_connections("tcp"))


def _peers(server_pid: int, ports: set[int]) -> set[tuple[str, int]]:
    return {_address(one.raddr) for one in _connections(server_pid) if _is_open(one) and one.laddr.port in ports}


def _words_by_address(server_pid: int, ports: set[int]) -> dict[tuple[str, int], str]:
    """Read MEMLAB of each local process that is connected to the server, where the system allows it."""
    words = {}
    for pid, connection in _local_connections():
        if not (pid and connection.raddr and connection.raddr.port in ports):
            continue
        if pid == server_pid:  # the service has the environment of the client that started it
            words[_address(connection.laddr)] = ""
        else:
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
