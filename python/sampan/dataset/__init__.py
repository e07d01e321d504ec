"""What the data sets have in common."""

from sampan.dataset import common
