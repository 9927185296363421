"""`biofw compare`."""

import argparse
import os

import biofw
from biofw.api import InputError
from biofw.cli.options import add_by_option, add_column_options, read_table, refuse_column_options
from biofw.cli.output import Commands, add_json_option, print_json, stdout_reserved


def add_commands(commands: Commands) -> None:
    """Add `compare` to the command line."""
    summary = "test two results, or two score files, head to head"
    parser = commands.add_parser("compare", help=summary, description=summary)
    parser.add_argument("first", metavar="A", help="a result folder or a score file")
    parser.add_argument("second", metavar="B", help="another, on the same trials")
    parser.add_argument("--metric", metavar="NAME", help="what decides (default: what ranks)")
    parser.add_argument("--all", action="store_true", help="list every trial that they disagree on")
    parser.add_argument(
        "--distance", action="append", default=[], choices=("A", "B"), help="a file of distances"
    )
    parser.add_argument(
        "--match-ids",
        action="store_true",
        help="pair two versions of the samples, such as embeddings",
    )
    add_by_option(parser)
    add_json_option(parser)
    add_column_options(parser)
    parser.set_defaults(command=_compare)


def _compare(options: argparse.Namespace) -> int:
    from biofw.reports.comparison_table import LISTED, comparison_report
    from biofw.terminal import console

    names = options.first, options.second
    with stdout_reserved():
        if any(map(os.path.isfile, names)):
            from biofw.scores.comparison import compare_tables

            if any(map(os.path.isdir, names)):
                raise InputError(
                    "compare two result folders or two score files. 'biofw export' makes a file."
                )
            first, second = (
                read_table((name,), options, options.by, with_ids=True) for name in names
            )
            distances = "A" in options.distance, "B" in options.distance
            comparison = compare_tables(names, (first, second), distances, options.metric)
        elif options.distance:
            raise InputError("--distance is for score files. In a result, higher is more alike.")
        else:
            refuse_column_options(options, "a result folder")
            comparison = biofw.compare(*names, options.metric, options.by, options.match_ids)
    if options.json:
        print_json(comparison.to_json())
    else:
        console().print(comparison_report(comparison, None if options.all else LISTED))
    return 0
