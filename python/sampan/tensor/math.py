"""Elementwise functions that are more than one op."""

__all__: list[str] = []
