import os
import subprocess
import sys
import textwrap

import pytest


@pytest.fixture
def python(tmp_path):
    """Writes `files` into an empty folder, and runs Python there with `arguments`."""

    def run(*arguments, files=None, **environment):
        for name, text in (files or {}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        inherited = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "SAMPAN_ALIAS")}
        return subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env=inherited | environment,
            capture_output=True,
            text=True,
            timeout=120,
        )

    return run
