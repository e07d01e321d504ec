"""Resampling and rearranging images."""

__all__: list[str] = []
