"""NumPy, imported on first use: it takes longer to load than all of Sampan, and is only for interchange."""

from typing import TYPE_CHECKING, Any

__all__ = ["np"]

if TYPE_CHECKING:
    import numpy as np
else:

    class _Lazy:
        def __getattr__(self, name: str) -> Any:
            import numpy

            setattr(self, name, value := getattr(numpy, name))
            return value

    np = _Lazy()
