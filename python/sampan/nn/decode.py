"""Decoding sequences."""

__all__: list[str] = []
