"""The layers' work, as functions without state."""

from sampan.nn.functional.activation import *
from sampan.nn.functional.attention import *
from sampan.nn.functional.common import *
from sampan.nn.functional.conv import *
from sampan.nn.functional.distance import *
from sampan.nn.functional.dropout import *
from sampan.nn.functional.extension import *
from sampan.nn.functional.flash_attention import *
from sampan.nn.functional.input import *
from sampan.nn.functional.loss import *
from sampan.nn.functional.norm import *
from sampan.nn.functional.padding import *
from sampan.nn.functional.pooling import *
from sampan.nn.functional.vision import *
