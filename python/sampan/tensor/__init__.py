"""Functions on tensors. Importing this package also gives Tensor its methods."""

from sampan.tensor import _methods
from sampan.tensor._convert import from_dlpack, to_dlpack, to_tensor, tolist
from sampan.tensor._generated import *
from sampan.tensor.attribute import *
from sampan.tensor.creation import *
from sampan.tensor.indexing import *
from sampan.tensor.linalg import *
from sampan.tensor.logic import *
from sampan.tensor.manipulation import *
from sampan.tensor.math import *
from sampan.tensor.printing import *
from sampan.tensor.random import *
from sampan.tensor.reduction import *
from sampan.tensor.search import *
