"""Messages between the main process and a worker, over a socket, so that no shared memory is needed."""

from __future__ import annotations

import array
import os
import pickle
import socket
import weakref
from collections.abc import Callable
from typing import Any

from sampan._numpy import np

_BUFFER_BYTES = 1 << 22
_POLL_SECONDS = 0.1
_SIZE_BYTES = array.array("Q").itemsize

# A worker learns that the main process is gone when its socket closes, so no other process may keep that end open.
_main_ends: weakref.WeakSet[socket.socket] = weakref.WeakSet()
os.register_at_fork(after_in_child=lambda: [end.close() for end in _main_ends])  # type: ignore[func-returns-value]

Packet = list[memoryview]


def connect() -> tuple[socket.socket, socket.socket]:
    """Return the main process's end, which never blocks for long, and the worker's."""
    main_end, worker_end = socket.socketpair()
    _main_ends.add(main_end)
    main_end.settimeout(_POLL_SECONDS)
    worker_end.settimeout(None)
    worker_end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
    return main_end, worker_end


def pack(message: object) -> Packet:
    """Pickle a message, leaving the memory of its arrays where it is."""
    buffers: list[pickle.PickleBuffer] = []
    body = pickle.dumps(message, 5, buffer_callback=buffers.append)
    arrays = [buffer.raw() for buffer in buffers]
    sizes = array.array("Q", [1 + len(arrays), len(body), *map(len, arrays)])
    return [memoryview(sizes.tobytes() + body), *arrays]


def send(end: socket.socket, packet: Packet, on_idle: Callable[[], None] = lambda: None) -> None:
    """Send a packet, calling `on_idle` now and then while the socket is full."""
    for piece in packet:
        _transfer(end.send, piece, on_idle)


def receive(end: socket.socket, on_idle: Callable[[], None] = lambda: None) -> Any:
    """Wait for a message, calling `on_idle` now and then. Its arrays are read straight into their final memory."""

    def read(size: int) -> memoryview:
        memory = np.empty(size, np.uint8).data
        _transfer(end.recv_into, memory, on_idle)
        return memory

    count = read(_SIZE_BYTES).cast("Q")[0]
    body, *buffers = map(read, read(count * _SIZE_BYTES).cast("Q"))
    return pickle.loads(body, buffers=buffers)


def _transfer(move: Callable[[memoryview], int], memory: memoryview, on_idle: Callable[[], None]) -> None:
    while memory:
        try:
            moved = move(memory)
        except TimeoutError:
            moved = None
        if moved is None:
            on_idle()
        elif moved == 0:
            raise ConnectionResetError("the other process has closed the socket")
        memory = memory[moved:]
