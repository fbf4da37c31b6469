"""Finds out whether a program that is attached to OpenCode's server has asked not to be recorded.

A plugin learns nothing of a client's environment, in either version. So the operating system is asked: who holds the
other end of each connection, and what is MEMLAB there?
"""

from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

import psutil

from memlab import tr

_RELAYS = ("sshd", "sshd-session", "socat", "docker-proxy")  # the real client is behind them


class Wish(NamedTuple):
    word: str = ""  # off, no-store or nothing
    notice: str | None = None
    pids: Collection[int] = ()  # of the clients that have asked for it


def strictest_wish(server_pid: int, servers_word: str, elsewhere: Collection[int] = ()) -> Wish:
    """OpenCode does not say which client sent a prompt, so the strictest one speaks for all.

    elsewhere: the process ids of terminals that have said that they are in another session.
    """
    ports = {one.laddr.port for one in _connections(server_pid) if one.status == psutil.CONN_LISTEN}
    peers = _peers(server_pid, ports)
    clients = _clients_by_address(ports)
    ignored = {server_pid, *elsewhere}  # the service has the environment of the client that started it
    words = dict(clients[peer] for peer in peers & clients.keys())
    asking = {pid: word for pid, word in words.items() if pid not in ignored and word not in ("", "on")}
    if set(asking.values()) - {"no-store"}:
        notice = tr("memlab: nothing is recorded while a client with MEMLAB=off is attached to this server.")
        return Wish("off", notice, list(asking))
    unknown = peers - clients.keys()
    if unknown and servers_word != "on" and unknown & _peers(server_pid, ports):  # and it has not just hung up
        notice = tr(
            "memlab: nothing is recorded, since a client's MEMLAB cannot be seen from this server. "
            "Start the server with MEMLAB=on to record such clients."
        )
        return Wish("off", notice)
    if asking:
        notice = tr("memlab: nothing is recorded while a client with MEMLAB=no-store is attached to this server.")
        return Wish("no-store", notice, list(asking))
    return Wish()


def _connections(pid: int) -> list[Any]:
    return list(psutil.Process(pid).net_connections("tcp"))


def _peers(server_pid: int, ports: set[int]) -> set[tuple[str, int]]:
    return {_address(one.raddr) for one in _connections(server_pid) if _is_open(one) and one.laddr.port in ports}


def _clients_by_address(ports: set[int]) -> dict[tuple[str, int], tuple[int, str]]:
    """Give the id and the MEMLAB of each local process that is connected to the server, where the system allows it."""
    clients = {}
    for pid, connection in _local_connections():
        if pid and connection.raddr and connection.raddr.port in ports:
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                if process.name() not in _RELAYS:
                    clients[_address(connection.laddr)] = pid, process.environ().get("MEMLAB", "").strip().lower()
    return clients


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
