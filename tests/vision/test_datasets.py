import gzip
import hashlib
import io
import os
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from PIL import Image

import sampan
from archives import damaged, plain, samples, write_tar
from sampan.dataset import common
from sampan.vision import datasets

random = np.random.RandomState(0)


def pixels(*shape):
    return random.randint(0, 256, shape).astype("uint8")


def encoded(kind, *shape):
    Image.fromarray(pixels(*shape)).save(data := io.BytesIO(), kind)
    return data.getvalue()


def write_idx(path, array):
    path.write_bytes(gzip.compress(np.array([0x800 + array.ndim, *array.shape], ">u4").tobytes() + array.tobytes()))
    return str(path)


def batch(key):
    return pickle.dumps({b"data": pixels(2, 3072), key: pixels(2).tolist()}, 2)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The paths that each data set takes."""
    root = tmp_path_factory.mktemp("données")
    digits = [write_idx(root / "images.gz", pixels(100, 28, 28)), write_idx(root / "labels.gz", pixels(100))]
    ten = {f"cifar/{name}": batch(b"labels") for name in ("data_batch_2", "test_batch", "data_batch_1")}
    hundred = {f"cifar/{name}": batch(b"fine_labels") for name in ("train", "test")}
    flowers = {f"jpg/image_{i:05}.jpg": encoded("JPEG", 6, 7, 3) for i in range(1, 5)}
    scipy.io.savemat(root / "labels.mat", {"labels": pixels(4)})
    scipy.io.savemat(root / "splits.mat", {"tstid": [4, 1], "trnid": [2], "valid": [3]})
    voc = {f"ImageSets/Segmentation/{k}.txt": v for k, v in [("trainval", b"a\nb\n"), ("train", b"b\r\n")]}
    voc |= {f"JPEGImages/{name}.jpg": encoded("JPEG", 6, 7, 3) for name in "ab"}
    voc |= {f"SegmentationClass/{name}.png": encoded("PNG", 6, 7) for name in "ab"}
    for name in "dog/b.PNG", "dog/a.png", "dog/pups/c.png", "cat/é.png", "cat/notes.txt":
        (path := root / "pets" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encoded("PNG", 4, 5, 3) if "a." in name else encoded("PNG", 4, 5))
    return {
        "MNIST": digits,
        "FashionMNIST": digits,
        "Cifar10": [write_tar(root / "ten.tar.gz", ten)],
        "Cifar100": [write_tar(root / "hundred.tar.gz", hundred)],
        "Flowers": [write_tar(root / "flowers.tgz", flowers), str(root / "labels.mat"), str(root / "splits.mat")],
        "VOC2012": [write_tar(root / "voc.tar", {f"VOCdevkit/VOC2012/{k}": v for k, v in voc.items()})],
        "folder": str(root / "pets"),
    }


PACKED = ["MNIST", "FashionMNIST", "Cifar10", "Cifar100", "Flowers", "VOC2012"]


@pytest.mark.parametrize("name", PACKED)
@pytest.mark.parametrize("backend", ["pil", "cv2"])
@pytest.mark.parametrize("mode", ["train", "test"])
def test_samples(oracle, files, name, backend, mode):
    def program(paddle):
        transform = paddle.vision.ToTensor() if mode == "test" else None
        kind = getattr(paddle.vision.datasets, name)
        return samples(kind(*files[name], mode=mode, transform=transform, download=False, backend=backend))

    oracle.agrees(program)


@pytest.mark.parametrize("backend", ["pil", "cv2"])
def test_folders(oracle, files, backend):
    def program(paddle):
        vision, root = paddle.vision, files["folder"]
        vision.set_image_backend(backend)
        try:
            labelled = vision.DatasetFolder(root)
            sets = (
                labelled,
                vision.ImageFolder(root, transform=vision.ToTensor()),
                vision.ImageFolder(root, len, [".txt"]),
            )
            loaded = plain(vision.image_load(f"{root}/dog/a.png"))
            return [*map(samples, sets), labelled.class_to_idx, labelled.samples, labelled.targets, loaded]
        finally:
            vision.set_image_backend("pil")

    oracle.agrees(program)


def test_a_filter_chooses_files(files, tmp_path):
    chosen = datasets.DatasetFolder(files["folder"], os.path.basename, is_valid_file=lambda path: "notes" in path)
    assert list(chosen) == [("notes.txt", 0)]
    with pytest.raises(RuntimeError, match="no files"):
        datasets.ImageFolder(tmp_path)


@pytest.mark.parametrize("loader", [datasets.folder.pil_loader, datasets.folder.cv2_loader])
def test_a_damaged_image_is_named(tmp_path, loader):
    for data in damaged(encoded("PNG", 30, 30)):
        (tmp_path / "bad.png").write_bytes(data)
        with pytest.raises(ValueError, match=r"bad\.png"):
            datasets.ImageFolder(tmp_path, loader)[0]


@pytest.mark.parametrize("name", PACKED)
def test_a_damaged_file_is_named(files, tmp_path, name):
    for i, path in enumerate(files[name]):
        for data in damaged(Path(path).read_bytes()[:8000]):
            (bad := tmp_path / "bad").write_bytes(data)
            with pytest.raises(ValueError, match=re.escape(str(bad))):
                getattr(datasets, name)(*files[name][:i], bad, *files[name][i + 1 :], download=False)


def test_a_changed_byte_is_noticed(files, tmp_path):
    data = bytearray(Path(files["Cifar10"][0]).read_bytes())
    data[-6] ^= 1
    (tmp_path / "bad").write_bytes(data)
    with pytest.raises(ValueError, match="CRC"):
        datasets.Cifar10(tmp_path / "bad")


def test_a_batch_cannot_run_code(tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(ValueError, match="mkdir, which could run code"):
        datasets.Cifar10(write_tar(tmp_path / "c.tgz", {"data_batch_1": pickle.dumps(Call())}))
    assert not (tmp_path / "made").exists()


def test_bad_arguments(files, tmp_path):
    with pytest.raises(AssertionError, match="download is False"):
        datasets.Cifar10(download=False)
    with pytest.raises(AssertionError, match="mode"):
        datasets.Cifar10(*files["Cifar10"], mode="valid")
    with pytest.raises(ValueError, match="backend"):
        datasets.Cifar10(*files["Cifar10"], backend="gl")
    with pytest.raises(FileNotFoundError):
        datasets.Cifar10(tmp_path / "absent")
    with pytest.raises(ValueError, match="7 labels"):
        datasets.MNIST(files["MNIST"][0], write_idx(tmp_path / "few.gz", pixels(7)))


def test_a_download_goes_to_the_cache(files, web, tmp_path, monkeypatch):
    monkeypatch.setattr(common, "DATA_HOME", str(tmp_path / "cache"))
    for part, path in zip(["IMAGE", "LABEL"], files["MNIST"], strict=True):
        (web.folder / part).write_bytes(data := Path(path).read_bytes())
        monkeypatch.setattr(datasets.MNIST, f"TEST_{part}_URL", web.url + part)
        monkeypatch.setattr(datasets.MNIST, f"TEST_{part}_MD5", hashlib.md5(data).hexdigest())
    images, labels = next(iter(sampan.io.DataLoader(datasets.MNIST(mode="test", backend="cv2"), batch_size=8)))
    assert (images.shape, labels.shape) == ([8, 28, 28], [8, 1])
    assert sorted(os.listdir(tmp_path / "cache" / "mnist")) == ["IMAGE", "LABEL"]


def test_addresses_and_checksums(oracle):
    def program(paddle):
        images, texts = paddle.vision.datasets, paddle.text.datasets
        owners = [images.MNIST, images.FashionMNIST, images.cifar, images.flowers, images.voc2012, texts.conll05]
        owners += texts.imdb, texts.imikolov, texts.movielens, texts.uci_housing, texts.wmt14, texts.wmt16
        return [{k: v for k, v in vars(o).items() if re.search("URL|MD5", k) and "DEV" not in k} for o in owners]

    oracle.agrees(program)
