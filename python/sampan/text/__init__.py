"""Data sets of text, and decoding."""

from sampan.text import datasets
from sampan.text.datasets import *
from sampan.text.viterbi_decode import ViterbiDecoder, viterbi_decode

__all__ = [*datasets.__all__, "ViterbiDecoder", "viterbi_decode"]
