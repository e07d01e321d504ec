"""Changing shapes, joining and splitting."""

__all__: list[str] = []
