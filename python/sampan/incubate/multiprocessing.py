"""Python's `multiprocessing`. Tensors can be sent between processes, and arrive as copies."""

from multiprocessing import *  # noqa: F403
