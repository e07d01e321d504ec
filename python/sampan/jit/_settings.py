"""The switches that hold for all converted functions, and the log of their conversion."""

from __future__ import annotations

import os
import sys

from sampan._errors import describe

enabled = True


class Log:
    """A kind of message that shows from some level on. The environment gives the level until a program does."""

    def __init__(self, variable: str) -> None:
        self._variable = variable
        self._level: int | None = None
        self._also_to_stdout = False

    def configure(self, level: int | None, also_to_stdout: bool) -> None:
        """Set the level, or with None leave it to the environment."""
        if level is not None and not isinstance(level, int):
            raise TypeError(f"(InvalidType) the level must be an integer, not {describe(level)}")
        self._level, self._also_to_stdout = level, also_to_stdout

    @property
    def is_on(self) -> bool:
        """Whether messages show."""
        return (int(os.environ.get(self._variable, 0)) if self._level is None else self._level) > 0

    def write(self, text: str) -> None:
        """Show a message, if they show."""
        if self.is_on:
            for stream in (sys.stderr, sys.stdout) if self._also_to_stdout else (sys.stderr,):
                print(f"to_static: {text}", file=stream)


progress = Log("TRANSLATOR_VERBOSITY")
code = Log("TRANSLATOR_CODE_LEVEL")
