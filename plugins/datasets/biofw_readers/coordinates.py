"""A manifest's boxes and landmarks."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from biofw.api import Array, InputError
from biofw_readers.table import ManifestCells

BOX = ("box_x", "box_y", "box_width", "box_height")
ABSENT = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}

_POINT = re.compile(r"landmark_?(.+)_([xy])")
_NUMBER = re.compile(r"[-+]?([0-9]{1,100}([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]{1,2})?")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")


def box_columns(columns: Sequence[str], file: Path) -> Sequence[str]:
    """Return the names of a box's four columns, or none if the manifest has no boxes."""
    given = {name for name in columns if re.fullmatch(r"b?box(_([xywh][12]?|width|height))?", name)}
    if given and given != set(BOX):
        raise InputError(
            f"{file} has {', '.join(sorted(given))}, and a box is the columns {', '.join(BOX)}."
        )
    return BOX if given else ()


def landmark_columns(columns: Sequence[str], file: Path) -> Sequence[str]:
    """Return each point's x and y, by the points' numbers or else in the file's order."""
    points: dict[str, dict[str, str]] = {}
    for name in columns:
        if name.startswith("landmark"):
            match = _POINT.fullmatch(name)
            point, axis = match.groups() if match else (name, "")
            point = (point.lstrip("0") or "0") if point.isdecimal() else point
            if (other := points.setdefault(point, {}).setdefault(axis, name)) != name:
                raise InputError(f"{file} has both '{other}' and '{name}'. Rename or remove one.")
    for axes in points.values():
        if axes.keys() != {"x", "y"}:
            raise InputError(
                f"{file} has the column '{min(axes.values())}', and each landmark is two columns, "
                "such as landmark_1_x and landmark_1_y."
            )
    numbered = all(re.fullmatch(r"\d{1,100}", point) for point in points)
    order = sorted(points, key=int) if numbered else list(points)
    return [points[point][axis] for point in order for axis in "xy"]


def numbers(table: ManifestCells, names: Sequence[str], file: Path) -> list[Array | None]:
    """Return each row's numbers in some columns, or None where it leaves them all empty."""
    places = [table.columns.index(name) for name in names]
    values = np.empty((len(table.lines), len(names)))
    found: list[Array | None] = []
    commas: dict[bool, tuple[int, str]] = {}
    has_points = False
    for row, line in enumerate(table.lines.tolist()):
        cells = table.cells[row, places].tolist()
        if all(cell.lower() in ABSENT for cell in cells):
            found.append(None)
            continue
        for name, cell in zip(names, cells, strict=True):
            if not _NUMBER.fullmatch(cell):
                raise InputError(
                    f"{file}, line {line}: {name} is '{cell}', which is not a plain number. "
                    f"Fill in all of {names[0]} to {names[-1]}, or none."
                )
            if "," in cell:
                commas.setdefault(bool(_THOUSANDS.fullmatch(cell)), (line, cell))
            has_points |= "." in cell
        values[row] = [float(cell.replace(",", ".")) for cell in cells]
        found.append(values[row])
    comma_is_decimal = False in commas or table.delimiter == ";"
    if commas and (has_points or not comma_is_decimal):
        line, cell = commas.get(True) or commas[False]
        raise InputError(
            f"{file}, line {line}: the comma in '{cell}' may mark decimals or thousands. "
            "Write all the coordinates with one decimal mark, and no mark for thousands."
        )
    return found
