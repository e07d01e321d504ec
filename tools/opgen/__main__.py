"""Renders templates/ into a folder: python -m opgen OPS_FOLDER OUTPUT_FOLDER."""

import sys
from pathlib import Path

import jinja2

from opgen import schema

TEMPLATES = Path(__file__).with_name("templates")


def write_if_changed(path: Path, text: str) -> None:
    """Leave an unchanged file alone, so that the build recompiles only what a declaration touches."""
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


def generate(declarations: Path, output: Path) -> None:
    """Render each template once, or once a family if its name holds FAMILY."""
    ops = schema.load(declarations)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals["mentions"] = schema.mentions
    for name in environment.list_templates(extensions=["jinja"]):
        template, target = environment.get_template(name), name.removesuffix(".jinja")
        if "FAMILY" not in name:
            write_if_changed(output / target, template.render(ops=ops))
            continue
        for family in {op.family for op in ops}:
            text = template.render(ops=[op for op in ops if op.family == family])
            write_if_changed(output / target.replace("FAMILY", family), text)


if __name__ == "__main__":
    try:
        generate(*map(Path, sys.argv[1:]))
    except schema.DeclarationError as error:
        sys.exit(str(error))
