"""Signals as overlapping frames."""

from sampan.tensor.signal import frame, istft, overlap_add, stft

__all__ = ["frame", "istft", "overlap_add", "stft"]
