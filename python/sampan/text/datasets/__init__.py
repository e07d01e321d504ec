"""Data sets of text, read from a given path or downloaded into Paddle's cache."""

from sampan.text.datasets.conll05 import Conll05st
from sampan.text.datasets.imdb import Imdb
from sampan.text.datasets.imikolov import Imikolov
from sampan.text.datasets.movielens import Movielens
from sampan.text.datasets.uci_housing import UCIHousing
from sampan.text.datasets.wmt14 import WMT14
from sampan.text.datasets.wmt16 import WMT16

__all__ = [
    "WMT14",
    "WMT16",
    "Conll05st",
    "Imdb",
    "Imikolov",
    "Movielens",
    "UCIHousing",
]  # fmt: skip
