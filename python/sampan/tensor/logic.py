"""Comparisons and tests."""

__all__: list[str] = []
