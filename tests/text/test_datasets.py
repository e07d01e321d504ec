import gzip
import hashlib
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest

import sampan
from archives import damaged, samples, write_tar
from sampan import text
from sampan.dataset import common

PAIRS = "the cat sat\tdie Katze saß\nthe dog\tder Hund der\nno tab\n" + "a " * 79 + "\tlang\n"
WORDS = "The\ncat\nsat\nand\nate\nfish\n\nRain\n\nGo\n\n"
PROPS = "- (A0* (A0*\n- *) *)\nsit (V*) *\n- * *\neat * (V*)\n- * (A1*)\n\n-\n\ngo (V*)\n\n"
HOUSES = "".join(" ".join(f"{x:7.3f}" for x in row) + "\n" for row in np.random.RandomState(0).rand(11, 14))


def write_files(root, encode):
    """Return the paths that each data set takes."""

    def tar(name, files):
        return [write_tar(root / name, {key: encode(value) for key, value in files.items()})]

    def loose(name, content):
        (root / name).write_bytes(encode(content))
        return str(root / name)

    with zipfile.ZipFile(root / "ml.zip", "w") as archive:
        archive.writestr("ml-1m/movies.dat", encode("1::Toy Story (1995)::Comedy|Family\n7::The Toy (1982)::Comedy\n"))
        archive.writestr("ml-1m/users.dat", encode("1::F::1::10::48067\n2::M::56::16::70072\n"))
        ratings = "".join(f"{user}::{film}::{user + 2}::97\n" for user in (1, 2) for film in (1, 7)) * 3
        archive.writestr("ml-1m/ratings.dat", encode(ratings))
    roles = {
        f"conll05st-release/test.wsj/{part}/test.wsj.{part}.gz": gzip.compress(encode(content))
        for part, content in (("words", WORDS), ("props", PROPS))
    }
    reviews = {
        "train/neg/1": "Bad, bad film!<br />", "train/pos/2": "A good film; très good.\n", "test/pos/3": "GOOD fun",
        "test/neg/4": "a bad one", "train/unsup/5": "fun fun fun",
    }  # fmt: skip
    treebank = {"train": " a b <unk> a a \n a b c a\n", "valid": " b b a \n", "test": " a z \n a b c a b\n"}
    vocabularies = {"w/src.dict": "<s>\n<e>\n<unk>\nthe\ncat\ndog\n", "w/trg.dict": "<s>\n<e>\n<unk>\nsaß\nder\ndie\n"}
    return {
        "Imdb": tar("imdb.tgz", {f"aclImdb/{name}.txt": review for name, review in reviews.items()}),
        "Imikolov": tar("ptb.tgz", {f"./simple-examples/data/ptb.{k}.txt": v for k, v in treebank.items()}),
        "WMT14": tar("14.tgz", {**vocabularies, "w/train/train": PAIRS, "w/gen/gen": "dog\tder\n"}),
        "WMT16": tar("16.tgz", {"wmt16/train": PAIRS, "wmt16/val": "the bird\tder Vogel\n"}),
        "UCIHousing": [loose("housing.data", HOUSES)],
        "Movielens": [str(root / "ml.zip")],
        "Conll05st": [
            write_tar(root / "conll.tgz", roles),
            loose("words", "<unk>\ncat\nsat\nbos\neos\nGo\nfish\n"),
            loose("verbs", "go\nsit\neat\n"),
            loose("roles", "B-A0\nI-A0\nB-V\nB-A1\nO\n"),
            loose("vectors", ""),
        ],
    }


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("données"), str.encode)


CASES = [
    ("Imdb", {"cutoff": 1}),
    ("Imdb", {"cutoff": 0, "mode": "TEST"}),
    ("Imikolov", {"window_size": 3, "min_word_freq": 0}),
    ("Imikolov", {"data_type": "seq", "min_word_freq": 1}),
    ("Imikolov", {"data_type": "SEQ", "window_size": 3, "mode": "test", "min_word_freq": 1}),
    ("WMT14", {"dict_size": 5}),
    ("WMT14", {"dict_size": 50, "mode": "gen"}),
    ("WMT16", {"src_dict_size": 6, "trg_dict_size": 50}),
    ("WMT16", {"src_dict_size": 5, "trg_dict_size": 7, "lang": "de", "mode": "val"}),
    ("UCIHousing", {}),
    ("UCIHousing", {"mode": "test"}),
    ("Movielens", {"test_ratio": 0.5}),
    ("Movielens", {"test_ratio": 0.5, "mode": "test", "rand_seed": 3}),
    ("Conll05st", {}),
]
# Fields that Paddle numbers in the order of a set, and their vocabularies.
UNORDERED = {"Movielens": {5: "categories_dict", 6: "movie_title_dict"}, "Conll05st": {8: "label_dict"}}


@pytest.mark.parametrize(("name", "options"), CASES)
def test_samples(oracle, files, tmp_path, name, options):
    def program(paddle):
        # Paddle keeps WMT16's vocabularies in its cache.
        home, paddle.dataset.common.DATA_HOME = paddle.dataset.common.DATA_HOME, str(tmp_path)
        (tmp_path / "wmt16").mkdir(exist_ok=True)
        try:
            dataset = getattr(paddle.text, name)(*files[name], download=False, **options)
            arguments = {"WMT14": [True], "WMT16": [options.get("lang", "en")]}
            words = dataset.get_dict(*arguments[name]) if name in arguments else getattr(dataset, "word_idx", None)
        finally:
            paddle.dataset.common.DATA_HOME = home
        rows = samples(dataset)
        for field, vocabulary in UNORDERED.get(name, {}).items():
            names = {index: word for word, index in getattr(dataset, vocabulary).items()}
            for row in rows:
                row[field] = [names[index] for index in row[field]]
        assert rows
        # Paddle numbers WMT16's targets with the words of its sources.
        return [row[0] for row in rows] if name == "WMT16" else rows, words

    oracle.agrees(program)


def test_targets_have_their_own_vocabulary(files):
    dataset = text.WMT16(*files["WMT16"], "val", 5, 5)
    assert list(dataset.get_dict("de")) == ["<s>", "<e>", "<unk>", "der", "die"]
    assert dataset.get_dict("de", reverse=True)[3] == "der"
    np.testing.assert_equal(dataset[0], ([0, 4, 2, 1], [0, 3, 2], [3, 2, 1]))


@pytest.mark.parametrize(("name", "options"), CASES)
def test_files_saved_on_windows(files, tmp_path, name, options):
    saved = write_files(tmp_path, lambda content: (content + "\n").replace("\n", "\r\n").encode("utf-8-sig"))
    np.testing.assert_equal(*(samples(getattr(text, name)(*paths[name], **options)) for paths in (saved, files)))


@pytest.mark.parametrize(("name", "options"), dict(CASES).items())
def test_a_damaged_file_is_named(files, tmp_path, name, options):
    for data in damaged(Path(files[name][0]).read_bytes()):
        (bad := tmp_path / "bad").write_bytes(data)
        with pytest.raises(ValueError, match=re.escape(str(bad))):
            getattr(text, name)(bad, *files[name][1:], **options)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("Imdb", {"mode": "val"}, "mode"),
        ("Imikolov", {}, "window_size"),
        ("WMT14", {}, "dict_size"),
        ("WMT16", {"src_dict_size": 5}, "trg_dict_size"),
        ("UCIHousing", {}, "download is False"),
    ],
)
def test_bad_arguments(name, options, message):
    with pytest.raises(AssertionError, match=message):
        getattr(text, name)(download=False, **options)


def test_a_download_is_checked(web, tmp_path, monkeypatch):
    (web.folder / "housing.data").write_text(HOUSES)
    monkeypatch.setattr(common, "DATA_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(text.datasets.uci_housing, "URL", web.url + "housing.data")
    with pytest.raises(RuntimeError, match="MD5"):
        sampan.text.UCIHousing()
    monkeypatch.setattr(text.datasets.uci_housing, "MD5", hashlib.md5(HOUSES.encode()).hexdigest())
    assert sampan.text.UCIHousing().data_file == str(tmp_path / "cache" / "uci_housing" / "housing.data")
