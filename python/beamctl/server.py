"""Starts `beamctl run` as a child that runs this process's jobs. See src/lib/workers/parent-program.ts."""

import _socket
import atexit
import json
import os
import select
import shlex
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress

from beamctl.toolkit import COMMAND, NODE_PATH

# The descriptor on which `beamctl run` receives its end of the control socket.
CHILD_DESCRIPTOR = 3


def get_blocking_modes() -> dict[int, bool]:
    modes = {}
    for descriptor in range(3):
        with suppress(OSError):
            modes[descriptor] = os.get_blocking(descriptor)
    return modes


class Server:
    """beamctl exits when `control_socket` is closed, which the kernel does even if this process is killed."""

    def __init__(self, flags: Sequence[str]) -> None:
        # Test suites replace `socket.socket` to forbid network access.
        self.control_socket, child_socket = _socket.socketpair()
        self.control_socket.settimeout(None)
        blocking_modes = get_blocking_modes()
        try:
            self._pid = os.posix_spawn(
                NODE_PATH,
                [*COMMAND, "run", f"--parent-fd={CHILD_DESCRIPTOR}", *flags, "--", sys.executable, *sys.orig_argv[1:]],
                os.environ,
                file_actions=[(os.POSIX_SPAWN_DUP2, child_socket.fileno(), CHILD_DESCRIPTOR)],
            )
        finally:
            child_socket.close()
        try:
            with open(self.control_socket.fileno(), "rb", closefd=False) as stream:
                line = stream.readline()
        except BaseException:
            self.control_socket.close()
            raise
        finally:
            # Node makes the pipes that it shares with this process non-blocking, and then a large `print` would fail.
            for descriptor, is_blocking in blocking_modes.items():
                os.set_blocking(descriptor, is_blocking)
        if not line:
            self.stop(1)
            raise RuntimeError(f"`beamctl run` did not start with the flags {list(flags)}; see standard error")
        # The environment variables of the launch hook.
        self.variables: dict[str, str] = json.loads(line)

    @property
    def accepts_jobs(self) -> bool:
        """beamctl sends nothing after the variables, so any event is the end of the stream."""
        poller = select.poll()
        poller.register(self.control_socket, select.POLLIN)
        return not poller.poll(0)

    def stop(self, exit_status: int) -> None:
        """Returns when beamctl has exited. It cancels the running jobs unless `exit_status` is 0."""
        try:
            with suppress(ConnectionError):
                self.control_socket.sendall(b"%d\n" % exit_status)
            # The program may reap its children itself.
            with suppress(ChildProcessError):
                os.waitpid(self._pid, 0)
        finally:
            self.control_socket.close()


_servers: dict[tuple[str, ...], Server] = {}
_lock = threading.Lock()


def split_flags(text: str | None) -> list[str]:
    try:
        return shlex.split(text or "")
    except ValueError as error:
        raise ValueError(f"cannot split the flags of `beamctl run`, {text!r}: {error}") from None


def get_or_start_server(flags: Sequence[str]) -> Server:
    key = tuple(flags)
    with _lock:
        if key in _servers and not _servers[key].accepts_jobs:
            _servers.pop(key).stop(1)
        if key not in _servers:
            _servers[key] = Server(flags)
        return _servers[key]


def stop_servers() -> None:
    while _servers:
        # The pytest plugin loads the shim only after it has the server's variables.
        from beamctl_shim import program_exit

        _servers.popitem()[1].stop(int(program_exit.has_program_failed()))


def release_inherited_servers() -> None:
    """A fork's copy of a control socket would keep beamctl running after this process has been killed."""
    global _lock
    _lock = threading.Lock()
    while _servers:
        _servers.popitem()[1].control_socket.close()


atexit.register(stop_servers)
os.register_at_fork(after_in_child=release_inherited_servers)
