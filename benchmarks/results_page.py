"""Write docs/results.md from its template, the protocol files and docs/results.json.

Results under the given folders replace their entries in docs/results.json, and the other entries
stay. A result is refused unless it has its bundled protocol file's settings and the default seed.
The status is 1 if anything was refused or left out. The rest is written even so.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from biofw.api import InputError
from biofw.results.gathering import gather
from biofw.results.result import Result
from biofw.settings.document import read_yaml
from biofw.settings.protocol_file import read_protocol
from results_cells import Cells
from results_record import Record

ROOT = Path(__file__).resolve().parents[1]
TEMPLATE = Path(__file__).with_suffix(".md.jinja")
PAGE = ROOT / "docs" / "results.md"
RECORD = ROOT / "docs" / "results.json"
PROTOCOLS = ROOT / "protocols"


def render(record: Record, results: Sequence[Result] = ()) -> tuple[str, list[Cells]]:
    """Return the page and the protocols on it, whose results have now been recorded."""
    opened: dict[str, Cells] = {}

    def protocol(
        name: str,
        examples: Sequence[str] = (),
        by: Sequence[str] = (),
        features: Sequence[str] = (),
    ) -> Cells:
        if name not in opened:
            file = read_protocol(PROTOCOLS / f"{name}.yaml")
            supplied = {
                each: {"features": f"{each}.npz", "comparator": "cosine"} for each in features
            }
            opened[name] = Cells(file, record, dict(map(_example, examples)) | supplied, by)
            opened[name].update([each for each in results if each.experiment.name == name])
        return opened[name]

    environment = jinja2.Environment(
        undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    template = environment.from_string(TEMPLATE.read_text(encoding="utf-8"))
    return template.render(protocol=protocol), list(opened.values())


def _example(path: str) -> tuple[str, dict[str, Any]]:
    settings = dict(read_yaml(ROOT / path)[0])
    del settings["format"]
    return settings.pop("name"), settings


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", metavar="RESULTS", help="as given to biofw run --out")
    parser.add_argument(
        "--forget",
        action="append",
        default=[],
        metavar="NAME",
        help="first drop the recorded figures of PROTOCOL or of PROTOCOL/METHOD",
    )
    options = parser.parse_args(arguments)
    try:
        record, gathered = Record(RECORD), gather(options.folders)
        for name in options.forget:
            record.forget(name)
        page, protocols = render(record, gathered.results)
    except InputError as error:
        print(f"Nothing was written: {error}", file=sys.stderr)
        return 2
    RECORD.write_text(record.text(), encoding="utf-8", newline="\n")
    PAGE.write_text(page, encoding="utf-8", newline="\n")

    if changes := [change for each in protocols for change in each.changes]:
        print(*changes, f"Check that the text of {TEMPLATE.name} still holds.", sep="\n")
    names = {each.experiment.name for each in gathered.results} - {each.name for each in protocols}
    if names:
        print(f"Not on the page: {', '.join(sorted(names))}.")
    faults = [*gathered.unreadable, *(fault for each in protocols for fault in each.faults)]
    for fault in dict.fromkeys(faults):
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
