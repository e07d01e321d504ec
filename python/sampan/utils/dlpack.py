"""Sharing memory with other array libraries."""

from sampan.tensor._convert import from_dlpack, to_dlpack

__all__ = ["from_dlpack", "to_dlpack"]
