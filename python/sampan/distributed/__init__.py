"""Training in several processes on MPI. In a job of one, MPI is not needed."""

from sampan._compat import attributes_of as _attributes_of
from sampan.distributed._collectives import *
from sampan.distributed._data_parallel import DataParallel
from sampan.distributed._group import *
from sampan.distributed._objects import *
from sampan.distributed.launch.main import launch
from sampan.distributed.spawn import spawn

__getattr__ = _attributes_of(__name__)
