import logging
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from biofw.api import InputError
from biofw_readers.labels import ROLES
from biofw_readers.pictures import find_pictures
from biofw_readers.reader import Entries, Reader

log = logging.getLogger("biofw")
_SPLITS = {*ROLES, "val", "valid", "validation", "dev", "eval"}


@dataclass(kw_only=True)
class Folders(Reader):
    """One folder per subject, named after the subject, with its pictures at any depth.

    A sample's id is its path, as in 'ann/3.jpg'. The condition 'image' numbers each subject's
    pictures from 1, in the natural order of their names.

    Args:
        ignore: Files and folders to pass over, with * as a wildcard, as in '*/masks'.
    """

    source = "The folder holds one folder per subject, such as ann/1.jpg and bob/1.jpg."
    ignore: tuple[str, ...] = ()

    def find(self, place: Path) -> tuple[Entries, list[str]]:
        pictures, strays = find_pictures(place, self.ignore)
        entries, loose, counts = [], [], Counter[str]()
        for name, file in pictures:
            subject, slash, _ = name.partition("/")
            if not slash:
                loose.append(file)
                continue
            counts[subject] += 1
            labels = {"subject": subject, "image": str(counts[subject])}
            entries.append((name, file, labels))
        if loose and not entries:
            raise InputError(
                f"the pictures lie directly in {place}, not in one folder per subject. If their "
                "names say who they show, read them with a pattern, such as '{subject}_{image}'."
            )
        if len(splits := [name for name in counts if name.lower() in _SPLITS]) > len(counts) / 2:
            raise InputError(
                f"{place / splits[0]} looks like a part of a split, not like a subject. Name one "
                "part as the folder, or use a pattern, such as '{role}/{subject}/*'."
            )
        if loose:
            more = f" and {len(loose) - 1} more" * (len(loose) > 1)
            log.warning("left out, because outside every subject's folder: %s%s.", loose[0], more)
        return Entries.of_files(entries), strays
