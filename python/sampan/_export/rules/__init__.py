"""What each of Sampan's ops becomes in a Paddle program. `_export.expansion` says how rules are written."""

from sampan._export.rules import (
    creation,
    detection,
    elementwise,
    indexing,
    linalg,
    nn,
    recurrent,
    reduction,
    resampling,
    shape,
    views,
    windows,
)
