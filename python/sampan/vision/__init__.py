"""Computer vision."""

from sampan.vision import models, ops
from sampan.vision.models import *
