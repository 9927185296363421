"""What goes to standard output, and what to standard error."""

import argparse
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    Commands: TypeAlias = argparse._SubParsersAction[argparse.ArgumentParser]
else:
    Commands = Any


def add_json_option(parser: argparse.ArgumentParser) -> None:
    """Give a command the option `--json`."""
    parser.add_argument("--json", action="store_true", help="print one JSON document")


def print_json(document: Any) -> None:
    """Print one document of strict JSON on standard output."""
    print(json.dumps(document, indent=1, allow_nan=False), flush=True)


def complain(kind: str, message: str) -> None:
    """Print a message on standard error, marked with its kind: "error" or "warning"."""
    from biofw.terminal import console, text

    style = "bold red" if kind == "error" else "bold yellow"
    console(stderr=True).print(text(f"{kind}:", style), text(message), soft_wrap=True)


def discard_stdout() -> None:
    """Drop all further output, once its reader has gone."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def stdout_reserved() -> Iterator[None]:
    """Send whatever plugins print, from Python, C or a worker, to standard error."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
