"""Small archives for the tests of data sets, and their samples as plain data."""

import io
import tarfile

import numpy as np


def write_tar(path, files):
    with tarfile.open(path, "w" if path.suffix == ".tar" else "w:gz") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return str(path)


def plain(value):
    """Replace each of Pillow's images with its mode and its pixels."""
    if isinstance(value, (tuple, list)):
        return [plain(item) for item in value]
    return [value.mode, np.array(value)] if hasattr(value, "getbands") else value


def samples(dataset):
    return [plain(dataset[i]) for i in range(len(dataset))]


def damaged(data):
    """Files that are empty, cut short, or something else."""
    return b"", data[: len(data) // 2], b"<html>Not found</html>"
