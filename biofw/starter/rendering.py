"""Fill in a template so that users' text stays text in the YAML."""

import sys
from collections.abc import Callable
from typing import Any, NoReturn

import jinja2
import yaml

from biofw.api import InputError, Sample
from biofw.starter import TEMPLATES
from biofw.starter.eyes import recognised_eyes
from biofw.starter.facts import Facts
from biofw.terminal import printable


class Comment(str):
    """Text that is already safe on one line of a YAML comment."""


def template(name: str) -> jinja2.Template:
    """Load a template in which `{{ value }}` is YAML, and `{{ text | comment }}` plain words."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=_inline,
        extensions=["jinja2.ext.do"],
    )
    environment.filters["comment"] = _comment
    environment.globals["refuse"] = _refuse
    environment.globals["recognised_eyes"] = recognised_eyes
    return environment.get_template(f"{name}.jinja")


def copies_allowed(task: str, data: Facts) -> Callable[[Sample, Sample], bool]:
    """Return a test of whether a task lets a copy, in another role, stay beside a sample."""
    rule = template("copies").module.may_stay  # type: ignore[attr-defined]
    return lambda kept, copy: rule(task, data, kept, copy).strip() == "true"


def _inline(value: Any) -> str:
    if isinstance(value, Comment):
        return value
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_inline, value))}]"
    if isinstance(value, str):
        return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=sys.maxsize)[:-1]
    return yaml.safe_dump([value], default_flow_style=True)[1:-2]


def _comment(text: object) -> Comment:
    # YAML also ends a line at Unicode's separators, and refuses non-characters.
    return Comment("".join(c if c.isprintable() else ascii(c)[1:-1] for c in printable(text)))


def _refuse(*phrases: object) -> NoReturn:
    raise InputError(" ".join(map(str, phrases)))
