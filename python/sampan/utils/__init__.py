"""Utilities."""

from sampan._compat import attributes_of as _attributes_of
from sampan.utils._nest import (
    assert_same_structure,
    convert_to_list,
    flatten,
    is_sequence,
    map_structure,
    pack_sequence_as,
    to_sequence,
)
from sampan.utils._requirements import deprecated, require_version, run_check, try_import

__all__ = ["deprecated", "require_version", "run_check", "try_import"]

__getattr__ = _attributes_of(__name__)
