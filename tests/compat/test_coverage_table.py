import pytest

from coverage_table import DOCUMENT, public_names, table, updated


def test_the_table_is_current(oracle):
    document = DOCUMENT.read_text("utf-8")
    assert updated(document, oracle.run(public_names)) == document, "run tools/coverage_table.py"


def test_placeholders_are_missing():
    public = {"paddle": ["abs", "pstring", "nothing"], "paddle.x": ["y"], "paddle.io": ["Dataset", *"x" * 30]}
    assert table(public).splitlines()[2:] == [
        "| `paddle` | 1 of 3 | `pstring`, `nothing` |",
        "| `paddle.x` | 0 of 1 | all |",
        "| `paddle.io` | 1 of 31 | 30 |",
    ]


def test_only_the_marked_part_changes():
    before, after = "a\n<!-- coverage -->\n", "<!-- /coverage -->\nb\n"
    assert updated(f"{before}old\n{after}", {}) == updated(before + after, {}) == before + table({}) + after
    with pytest.raises(ValueError, match="markers"):
        updated(before, {})
