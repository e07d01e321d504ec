"""Utilities."""

from sampan.utils import dlpack, unique_name
