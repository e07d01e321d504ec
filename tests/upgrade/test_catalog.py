"""The rules as a whole: what they cover, and what they may name."""

import ast
import builtins
import json
import re
import symtable
from pathlib import Path

import rules_table
from sampan._check.files import Parsed
from sampan._check.lookup import exists
from sampan._check.uses import uses_in
from sampan._upgrade.catalog import catalog
from sampan._upgrade.helpers import helper_file
from sampan._upgrade.names import MODULES, PUBLIC
from sampan._upgrade.syntax import UNKNOWN, defaults, literal
from upgrade.snippets import VALUES

RECORDED = json.loads((VALUES / "names.json").read_text("utf-8"))
HELPERS = helper_file(catalog().definitions)


def test_every_public_name_has_a_rule_or_a_report():
    listed = {f"{module}.{name}".lstrip(".") for module, names in PUBLIC.items() for name in names.split()}
    assert set(RECORDED) <= listed
    assert sorted(name for name in listed - MODULES - {"learning_rate_decay"} if name not in catalog()) == []


def test_no_name_has_two_fates():
    tables = catalog().rules, catalog().renames, catalog().reports
    assert sum(map(len, tables)) == len({name for table in tables for name in table})


def test_every_rule_takes_the_arguments_that_its_original_took():
    wrong = {}
    for name, theirs in RECORDED.items():
        rule = catalog().rules.get(name)
        if rule and theirs and isinstance(rule.node, ast.FunctionDef) and not {"args", "kwargs"} & set(theirs):
            usual = {key: literal(value) for key, value in defaults(rule.node.args).items()}
            ours = [
                each.arg
                if "=" not in old or usual.get(each.arg, UNKNOWN) is UNKNOWN
                else f"{each.arg}={usual[each.arg]!r}"
                for each, old in zip(rule.node.args.args, theirs, strict=False)
            ]
            if ours != theirs:
                wrong[name] = ours, theirs
    assert wrong == {}


def test_the_helpers_are_plain_paddle_that_sampan_has():
    renames = "".join(f"{new}\n" for new in catalog().renames.values() if not new.startswith("legacy."))
    tree = ast.parse(HELPERS + renames)
    names = {use.name for _, use in uses_in([Parsed("helpers", tree)])}
    assert len(names) > 200 and sorted(name for name in names if not exists(name)) == []
    assert not re.search(r"fluid|sampan|\b(report|unsupported|surely)\(|@rule|@method", HELPERS)
    assert not any(hasattr(builtins, name) for name in catalog().definitions)


def test_each_helper_brings_all_that_it_needs():
    for name in catalog().definitions:
        scopes = [top := symtable.symtable(helper_file([name]), name, "exec")]
        for scope in scopes:
            scopes += scope.get_children()
        used = {each.get_name() for scope in scopes for each in scope.get_symbols() if each.is_global()}
        bound = {each.get_name() for each in top.get_symbols() if each.is_assigned() or each.is_imported()}
        assert used - bound - set(dir(builtins)) == set(), name


def test_the_table_of_rules_is_current():
    assert (Path(__file__).parents[2] / "docs/upgrade-rules.md").read_text("utf-8") == rules_table.table()
