import collections
import random

import numpy as np
import pytest

import sampan
from sampan import reader, utils
from sampan.static import InputSpec

Pair = collections.namedtuple("Pair", "left right")
NEST = {"b": 1, "a": (2, [3, None]), "c": "text", "d": Pair(4, collections.OrderedDict(z=5, y={6}))}


def outcome(call, paddle):
    try:
        return repr(call(paddle))
    except Exception as error:
        return type(error).__name__


def shuffled(paddle):
    random.seed(0)
    return list(paddle.reader.shuffle(lambda: range(10), 4)())


@pytest.mark.parametrize(
    "call",
    [
        lambda p: [p.utils.flatten(nest) for nest in (NEST, 3, [], np.ones(2))],
        lambda p: p.utils.map_structure(lambda a, b: (a, b), NEST, NEST),
        lambda p: p.utils.map_structure(max, [1, 2], [3]),
        lambda p: [p.utils.pack_sequence_as(NEST, list(range(8))), p.utils.pack_sequence_as(1, [5])],
        lambda p: p.utils.pack_sequence_as([1], 5),
        lambda p: p.utils.assert_same_structure(NEST, NEST),
        lambda p: p.utils.assert_same_structure([1], (1,)),
        lambda p: p.utils.assert_same_structure([1], (1,), check_types=False),
        lambda p: p.utils.assert_same_structure([[1], 2], [1, [2]]),
        lambda p: p.utils.assert_same_structure({"a": 1}, {"b": 1}),
        lambda p: [p.utils.convert_to_list(value, 2, "k") for value in (1, (1, 2))] + p.utils.to_sequence(1),
        lambda p: p.utils.convert_to_list((1, 2, 3), 2, "k"),
        lambda p: p.utils.convert_to_list(1.5, 2, "k"),
        lambda p: p.utils.try_import("os.path").__name__,
        lambda p: p.utils.try_import("absent_module"),
        lambda p: [p.utils.require_version(*limits) for limits in (["0"], ["3.3.1", "3.3.1.0"], ["2.6", "3.10"])],
        lambda p: p.utils.require_version("2.a"),
        lambda p: p.utils.require_version(2),
        lambda p: p.utils.download._get_unique_endpoints(["b:2", "b:1"]),
        lambda p: [list(p.batch(lambda: range(5), 2, drop)()) for drop in (False, True)],
        lambda p: p.batch(list, 0),
        lambda p: list(p.reader.compose(lambda: [1, 2], lambda: [(3, 4)], check_alignment=False)()),
        lambda p: list(p.reader.compose(lambda: [1, 2], lambda: [(3, 4)])()),
        lambda p: list(p.reader.chain(p.reader.firstn(lambda: range(9), 2), p.reader.cache(lambda: iter("ab")))()),
        lambda p: list(p.reader.map_readers(pow, lambda: [2, 3], p.reader.buffered(lambda: range(9), 2))()),
        lambda p: list(p.reader.xmap_readers(abs, lambda: range(-9, 0), 3, 2, order=True)()),
        shuffled,
        lambda p: [p.static.InputSpec([None, -2, 3], "int64", "x", True), p.static.InputSpec([], None)],
        lambda p: p.static.InputSpec([3, 2]).unbatch().batch(4).batch([5]),
        lambda p: [p.static.InputSpec.from_numpy(np.ones(2), "a"), p.static.InputSpec.from_tensor(p.ones([3]), "b")],
        lambda p: [p.static.InputSpec([3], name="a") == p.static.InputSpec((3,), name=name) for name in "ab"],
        lambda p: p.static.InputSpec(3),
        lambda p: p.static.InputSpec([1.5]),
        lambda p: p.static.InputSpec([]).unbatch(),
        lambda p: p.static.InputSpec([]).batch([1, 2]),
        lambda p: p.static.InputSpec([]).batch(None),
        lambda p: p.static.InputSpec.from_tensor(3),
    ],
)
def test_results_and_errors_agree(oracle, call):
    oracle.agrees(lambda paddle: outcome(call, paddle))


def test_input_specs_are_keys():
    assert {InputSpec((None, 2)): 1}[InputSpec([-1, 2], sampan.float32)] == 1


@pytest.mark.parametrize("limits", [["3.3.2"], ["2", "3.3"], ["3.10"]])
def test_another_version_is_refused(limits):
    with pytest.raises(Exception, match="VersionError"):
        utils.require_version(*limits)


@pytest.mark.filterwarnings("error")
def test_deprecated():
    def marked(level, since="2.0"):
        return utils.deprecated("paddle.new", since, "it is old", level)(lambda x: x + 1)

    assert marked(0)(1) == marked(1, "9.0")(1) == 2 and "it is old" in marked(0).__doc__
    with pytest.warns(FutureWarning, match=r"since 2\.0.*paddle\.new"):
        assert marked(1)(1) == 2
    with pytest.raises(RuntimeError, match="deprecated"):
        marked(2)(1)


def test_run_check(capsys):
    utils.run_check()
    assert "works well" in capsys.readouterr().out


def test_readers_in_threads_pass_on_errors():
    for read in (reader.buffered(lambda: (1 / x for x in (1, 0)), 2), reader.xmap_readers(len, lambda: [1], 2, 2)):
        with pytest.raises((ZeroDivisionError, TypeError)):
            list(read())
