"""Saving while training goes on."""

from __future__ import annotations

import atexit
import io
import os
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import IO, Any

from sampan.framework.io import _Path, _replacing, save

# One thread, so that of two saves to a path the later wins.
_writer = ThreadPoolExecutor(1)
_pending: list[Future[None]] = []


def _write(content: io.BytesIO, path: _Path) -> None:
    with _replacing(path) as file:
        file.write(content.getbuffer())


def async_save(
    obj: Any, path: _Path | IO[bytes], protocol: int = 4, sync_other_task: bool = False, **configs: Any
) -> None:
    """As `save`, but take a copy and write it in the background. `sync_other_task` first waits for earlier saves."""
    if sync_other_task:
        clear_async_save_task_queue()
    if not isinstance(path, (str, bytes, os.PathLike)):
        return save(obj, path, protocol, **configs)
    save(obj, content := io.BytesIO(), protocol, **configs)
    # The working directory may change before the write.
    _pending.append(_writer.submit(_write, content, os.path.join(os.getcwd(), os.fsdecode(path))))


@atexit.register
def clear_async_save_task_queue() -> None:
    """Wait for every `async_save`, and raise the error of the first that failed."""
    wait(tasks := _pending.copy())
    _pending.clear()
    for task in tasks:
        task.result()
