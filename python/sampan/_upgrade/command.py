"""The command `sampan upgrade`."""

from __future__ import annotations

import difflib
import gc
import importlib.util
import multiprocessing
import os
import re
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tqdm import tqdm

from sampan import _C
from sampan._check.files import Unreadable
from sampan._upgrade import Upgraded, upgrade
from sampan._upgrade.catalog import catalog
from sampan._upgrade.helpers import HELPER, helper_file
from sampan._upgrade.project import Project
from sampan._upgrade.sources import Refused, Report, Source, files_under, parse, read, replace

_FILES_FOR_A_PROCESS = 16

_project: Project  # what forked workers inherit


def main(paths: Sequence[str], write: bool) -> int:
    """Print or apply the changes. Return 0, or 1 if something is left for a person, or 2 if nothing could be done."""
    if importlib.util.find_spec("libcst") is None:
        print("sampan upgrade needs LibCST: pip install 'sampan[upgrade]'", file=sys.stderr)
        return 2
    if missing := [path for path in paths if not os.path.exists(path)]:
        print(f"sampan upgrade: there is no {missing[0]!r}", file=sys.stderr)
        return 2
    gc.set_threshold(100_000)  # the trees are many small objects, and nearly all of them stay
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 4000))
    run = _Run(write)
    run.upgrade([Path(path) for path in paths])
    for line in run.reports:
        print(line, file=sys.stderr)
    verb = "changed" if write else "to change (--write applies this)"
    print(f"files {verb}: {run.changed}; places left for a person: {len(run.reports)}", file=sys.stderr)
    return 1 if run.reports else 0


class _Run:
    def __init__(self, write: bool) -> None:
        self.write, self.changed = write, 0
        self.reports: list[str] = []

    def upgrade(self, paths: list[Path]) -> None:
        places = [path.resolve() for path in paths]
        root = Path(os.path.commonpath([place if place.is_dir() else place.parent for place in places]))
        project = Project(root, self._sources(places))
        with tqdm(_upgrade_all(project), total=len(project.modules), unit="file", leave=False, disable=None) as results:
            done = list(zip((module.source for module in project.modules), results, strict=True))
        # The helpers come first: code that needs them is not written without them.
        has_helpers = self._add_helpers(
            project.home / f"{HELPER}.py", {name for _, each in done for name in each.helper_names}
        )
        for source, upgraded in done:
            if upgraded.code != source.text and (has_helpers or not upgraded.helper_names):
                self._change(source, upgraded.code)
            for report in upgraded.reports:
                self._report(source.path, report, source.place(report.line) if report.line else "")

    def _sources(self, places: list[Path]) -> Iterator[Source]:
        for found in dict.fromkeys(found for place in places for found in files_under(place)):
            if isinstance(found, Unreadable):
                self._report(Path(found.where), Report(0, f"it cannot be read: {found.why}", "change its permissions"))
                continue
            try:
                yield read(found)
            except Refused as refusal:
                self._report(found, refusal.report, str(refusal.report.line or ""))

    def _add_helpers(self, path: Path, names: set[str]) -> bool:
        try:
            if names and path.is_symlink():
                raise Refused("it is a link, so no file that needs helpers was changed", "move it away")
            source = read(path) if names and path.exists() else Source(path, "", parse(""))
        except Refused as refusal:
            self._report(path, refusal.report)
            return False
        return (text := helper_file(names, source.text)) == source.text or self._change(source, text)

    def _change(self, source: Source, text: str) -> bool:
        content = source.encode(text)
        try:
            if self.write:
                replace(source.path, content)
            else:
                sys.stdout.writelines(_diff(source, content))
        except OSError as error:
            self._report(source.path, Report(0, f"it cannot be written: {error.strerror}", "make it writable"))
            return False
        self.changed += 1
        return True

    def _report(self, path: Path, report: Report, line: str = "") -> None:
        self.reports.append(f"{_shown(path)}:{line or 1}: {report.reason}; {report.advice}")


def _upgrade_one(number: int) -> Upgraded:
    module = _project.modules[number]
    try:
        return upgrade(module)
    except Exception as error:  # one file must not stop the others
        return Upgraded(module.source.text, [Report(0, f"the upgrader failed on it ({error!r})", "upgrade it by hand")])


def _upgrade_all(project: Project) -> Iterator[Upgraded]:
    global _project
    _project, numbers = project, range(len(project.modules))
    workers = min(_C.num_threads(), len(numbers) // _FILES_FOR_A_PROCESS)
    if workers < 2 or "fork" not in multiprocessing.get_all_start_methods():
        yield from map(_upgrade_one, numbers)
        return
    _ = catalog(), project.importers, project.home  # worked out once for all
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork")) as pool:
        yield from pool.map(_upgrade_one, numbers, chunksize=4)


def _shown(path: Path) -> str:
    text = str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
    return text if text.isprintable() else repr(text)


def _diff(source: Source, content: bytes) -> Iterator[str]:
    encoding = source.encoding.removesuffix("-sig")
    old, new = (re.findall(r".*\n|.+", each.decode(encoding)) for each in (source.content, content))
    name = _shown(source.path)
    for line in difflib.unified_diff(old, new, name if source.path.exists() else os.devnull, name):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
