"""Sequences."""

__all__: list[str] = []
