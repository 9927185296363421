"""`biofw cache`."""

import argparse
import math
import re
from dataclasses import asdict

from biofw.api import InputError
from biofw.cli.output import Commands, add_json_option, print_json

_SECONDS = {
    name: seconds
    for unit, seconds in {"hour": 3600, "day": 86_400, "week": 604_800}.items()
    for name in (unit[0], unit, f"{unit}s")
}
_BYTES = {"b": 1} | {
    prefix + ending: base**power
    for power, prefix in enumerate("kmgt", 1)
    for ending, base in {"": 1000, "b": 1000, "ib": 1024}.items()
}


def add_commands(commands: Commands) -> None:
    summary = "show the cache's folder and size, or prune it"
    parser = commands.add_parser("cache", help=summary, description=summary)
    parser.add_argument(
        "action",
        nargs="?",
        choices=["prune"],
        help="delete what killed runs left, and the entries that the options below choose",
    )
    add = parser.add_argument_group("for prune").add_argument
    add("--unused-for", metavar="AGE", help="entries not used for this long, such as 30d or 12h")
    add("--max-size", metavar="SIZE", help="the longest unused, down to this size, such as 5GB")
    add("--all", action="store_true", help="every entry")
    add_json_option(parser)
    parser.set_defaults(command=_cache)


def _cache(options: argparse.Namespace) -> int:
    from rich.filesize import decimal

    from biofw.engine.cache import cache_folder
    from biofw.engine.pruning import prune, usage
    from biofw.reports.terminal import console, text

    age = _amount("--unused-for", options.unused_for, _SECONDS, "12h, 30d or 8w")
    size = _amount("--max-size", options.max_size, _BYTES, "500MB or 5GB")
    if not options.action and (options.all or min(age, size) < math.inf):
        raise InputError("--unused-for, --max-size and --all are for 'biofw cache prune'.")
    folder = cache_folder()
    freed = prune(folder, age, 0 if options.all else size) if options.action else None
    used = usage(folder)
    if options.json:
        pruned = {} if freed is None else {"freed_bytes": freed}
        print_json({"folder": str(folder), **asdict(used), **pruned})
        return 0
    lines = [] if freed is None else [f"Freed {decimal(freed)}."]
    noun = "entry" if used.entries == 1 else "entries"
    lines.append(f"{folder} holds {used.entries:,} {noun}, {decimal(used.bytes)}.")
    if used.running_bytes:
        lines.append(f"Runs that may still be going use {decimal(used.running_bytes)} more.")
    if used.leftover_bytes:
        left = decimal(used.leftover_bytes)
        lines.append(f"Killed runs left {left} more, which 'biofw cache prune' deletes.")
    for line in lines:
        console().print(text(line), soft_wrap=True)
    return 0


def _amount(option: str, given: str | None, units: dict[str, int], example: str) -> float:
    """A number without its unit could mean anything, and what is pruned is gone."""
    if given is None:
        return math.inf
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([a-z]*)", given.strip().lower())
    if match and (match[2] in units or (not match[2] and float(match[1]) == 0)):
        return float(match[1]) * units.get(match[2], 0)
    raise InputError(f"{option} takes a number and its unit, such as {example}, not '{given}'.")
