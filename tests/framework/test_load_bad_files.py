import argparse
import collections
import gzip
import io
import pickle
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest

import sampan

GOOD = (Path(__file__).parents[1] / "data" / "checkpoints" / "linear.pdopt").read_bytes()
RECONSTRUCT, EMPTY_ARRAY, _ = np.zeros(1).__reduce__()
Point = collections.namedtuple("Point", "x y")
calls = []


def note_a_call():
    calls.append(True)


class Reduced:
    """Pickles as a call, and optionally the state to give its result."""

    def __init__(self, *reduction):
        self.reduction = reduction

    def __reduce__(self):
        return self.reduction


def load(data, **options):
    return sampan.load(io.BytesIO(data), **options)


def saved(obj, **options):
    file = io.BytesIO()
    sampan.save(obj, file, **options)
    return file.getvalue()


def zipped():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("archive/data.pkl", GOOD)
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "it is empty"),
        (GOOD[:-20], "it is truncated"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "Git LFS pointer"),
        (zipped(), "zip archive.*PyTorch"),
        (pickle.dumps(0x1950A86A20F9469CFC6C, 2), "PyTorch"),
        (gzip.compress(GOOD), "gzip"),
        (b"<!DOCTYPE html>", "HTML"),
        (b'{"weight": [1]}', "not a pickle"),
        (b"\x80\x04\xff", "damaged"),
        (bytes(100), "damaged"),
        (saved(sampan.ones([2]), use_binary_format=True) * 2, "pdiparams"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_file_and_the_cause_are_named(tmp_path, data, cause):
    (tmp_path / "model.pdparams").write_bytes(data)
    with pytest.raises(ValueError, match=rf"model\.pdparams: .*{cause}"):
        sampan.load(tmp_path / "model.pdparams")


@pytest.mark.parametrize("options", [{"protocol": 2}, {"protocol": 4}, {"use_binary_format": True}])
def test_a_cut_anywhere_is_called_truncation(options):
    data = saved(sampan.ones([3]), **options)
    for length in range(1, len(data)):
        with pytest.raises(ValueError, match="truncated"):
            load(data[:length])


def test_damaged_bytes_give_a_result_or_a_value_error():
    generator, refused = random.Random(0), 0
    for _ in range(1000):
        data = bytearray(GOOD)
        data[generator.randrange(len(data))] = generator.randrange(256)
        try:
            load(bytes(data))
        except ValueError:
            refused += 1
    assert 300 < refused < 1000


def test_a_function_is_named_and_not_called():
    with pytest.raises(pickle.UnpicklingError, match=rf"allow=\['{__name__}.note_a_call'\]"):
        load(pickle.dumps({"x": Reduced(note_a_call, ())}))
    assert not calls


@pytest.mark.parametrize(
    ("value", "allowed"),
    [
        (argparse.Namespace(rate=0.1), argparse.Namespace),
        (argparse.Namespace(rate=0.1), "argparse.Namespace"),
        (Point(1, (2, 3)), Point),
        (np.array([None], object), "numpy.dtype"),
        (np.datetime64("2020-01-01"), np.dtype),
        (np.ones(1, [("field", "f4")]), np.dtype),
    ],
)
def test_what_is_refused_can_be_allowed(value, allowed):
    data = saved([sampan.ones([1]), value])
    with pytest.raises(ValueError, match="If you trust the file, pass allow="):
        load(data)
    result = load(data, allow=[allowed])[1]
    assert result == value
    assert type(result) is type(value)


def array_with(shape, data, dtype=None):
    return Reduced(RECONSTRUCT, EMPTY_ARRAY, (1, shape, dtype or np.dtype("f4"), False, data))


def doubling(kind, times):
    nest = kind()
    for _ in range(times):
        nest = kind([nest, nest])
    return nest


HUGE = (2**50).to_bytes(8, "little")
MEGABYTE = bytes(2**20)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (Reduced(np.ndarray, ((2**40,),)), "unusual call of numpy.ndarray"),
        (Reduced(bytearray, (2**40,)), "unusual call of builtins.bytearray"),
        (Reduced(bytes, (2**40,)), "unusual call of builtins.bytes"),
        (array_with((2**40,), b"1234"), "comes with 4 bytes"),
        (array_with((-1, -1), b"1234"), "no valid shape"),
        (array_with((1,), [None]), "no valid dtype or elements"),
        ([array_with((2**18,), MEGABYTE) for _ in range(100)], "expands"),
        (doubling(tuple, 60), "expands"),
        (Reduced(collections.OrderedDict, (), {"append": bytearray}), "attributes are set"),
        (Reduced(RECONSTRUCT, EMPTY_ARRAY, None, None, iter([(0, 1)])), "used as a dict"),
        (b"\x80\x04cbuiltins\nbytes\n\x8a\x08" + HUGE + b"\x85\x81.", "unusual call"),
        (b"\x80\x04(\x8a\x08" + HUGE + b"ibuiltins\nbytes\n.", "unusual call"),
        (b"\x80\x04cnumpy\ndtype\n}b.", "attributes are set"),
        (b"\x80\x04\x8e" + HUGE + b".", "truncated"),
        (b"\x80\x05\x96" + HUGE + b".", "truncated"),
        (b"\x80\x04\x95" + HUGE + b".", "truncated"),
        (b"\x80\x04})" + b"\x85" * 1_000_000 + b"Ns.", "nested more than 100 deep"),
        (b"\x80\x04" + b"]" * 100_000 + b"a" * 99_999 + b".", "nested more than 100 deep"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_allowed_names_cannot_be_made_to_allocate_or_recurse(data, cause):
    with pytest.raises(ValueError, match=cause):
        load(data if isinstance(data, bytes) else pickle.dumps(data))


def test_numbers_in_a_file_do_not_size_anything():
    assert load(b"\x80\x04K\x07r\xff\xff\xff\xff.") == 7
    assert load(pickle.dumps(Reduced(RECONSTRUCT, (np.ndarray, (2**40,), b"b")))).shape == [0]


def test_a_file_cannot_mark_numbers_as_pointers():
    flagged = Reduced(np.dtype, ("i8", False, True), (3, "<", None, None, None, -1, -1, 63))
    array = load(pickle.dumps(array_with((1,), b"\x01" + bytes(7), flagged)), return_numpy=True)
    assert (array.dtype.hasobject, array.tolist()) == (False, [1])


def test_a_list_met_many_times_is_visited_once():
    result = load(pickle.dumps(doubling(list, 60)))
    assert result[0] is result[1]
