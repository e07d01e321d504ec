"""What each rank of `spawn` runs."""

import multiprocessing.spawn
import os
import pickle

from sampan import _rank

FOLDER_VARIABLE = "_SAMPAN_SPAWN_DIR"
CALL_FILE, REPORT_FILE = "call", "failures"


def _run(folder: str) -> None:
    _rank.report_path = os.path.join(folder, REPORT_FILE)
    with _rank.supervised():
        with open(os.path.join(folder, CALL_FILE), "rb") as file:
            # The parent's paths and main module come first, as the call may be defined there.
            multiprocessing.spawn.prepare(pickle.load(file))
            function, arguments = pickle.load(file)
        function(*arguments)


if __name__ == "__main__":
    _run(os.environ.pop(FOLDER_VARIABLE))
