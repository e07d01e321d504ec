"""Paddle's higher-level interface to collective training. The functions are the methods of one `Fleet`."""

from sampan._compat import attributes_of as _attributes_of
from sampan.distributed.fleet._fleet import Fleet
from sampan.distributed.fleet._strategy import DistributedStrategy

fleet = Fleet()
globals().update({name: getattr(fleet, name) for name in vars(Fleet) if not name.startswith("_")})

__getattr__ = _attributes_of(__name__)
