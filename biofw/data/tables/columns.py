"""Which column of a header holds what."""

import functools
import re
from collections.abc import Sequence

from biofw.api import InputError
from biofw.messages import nearest, some

# A column named "distance" is not found unasked, because its scores run the other way.
SCORE = ("score", "scores", "similarity", "similarity_score", "match_score", "y_score")
LABEL = (
    *("label", "labels", "mated", "is_mated", "genuine", "is_genuine", "match", "is_match"),
    *("same", "is_same", "target", "class", "truth", "ground_truth", "y_true"),
    "same_person",
)
PROBE_SUBJECT = ("probe_subject_id", "probe_subject", "real_id", "query_subject", "subject_1")
REFERENCE_SUBJECT = (
    *("bio_ref_subject_id", "reference_subject_id", "reference_subject"),
    *("gallery_subject_id", "gallery_subject", "claimed_id", "subject_2"),
)
PROBE = ("probe_template_id", "probe_key", "probe_id", "probe", "query_id", "query")
REFERENCE = (
    *("bio_ref_template_id", "bio_ref_key", "reference_id", "reference"),
    *("gallery_id", "gallery", "template_id", "template", "model_id", "model"),
)
ATTACK = ("probe_attack_type",)
SPECIES = ("species", "pai_species", "pai", "attack_type", "attack")
"""The kind of each row that the label calls an attack."""
IS_BONA_FIDE = "is_bonafide"
OF_ATTACKS = {"score": ("sasv_score", "cm_score"), "label": ("asv_label", IS_BONA_FIDE, "cm_label")}
"""The names of bob.pad and ASVspoof, which serve where a header has no usual one."""
OF_DETECTORS = {
    "probe": ("filename", "utterance", "utt", "test_label", "file", "path", "sample", "image"),
    "probe_subject": ("subject", "subject_id", "speaker", "speaker_id", "spk"),
}
"""Further names, for a file in which each row is of one sample."""
FOLD = ("fold",)
RULES = "biofw_rules"

REFERENCE_AND_PROBE = [
    (name + end, "test" + end)
    for name in ("enrol", "enroll", "enrolment", "enrollment")
    for end in ("", "_id")
]
FIRST_AND_SECOND = [("first", "second"), ("left", "right")] + [
    (f"{stem}_{one}", f"{stem}_{other}")
    for stem in ("file", "id", "image", "img", "path", "sample", "template", "utt")
    for one, other in ("12", "ab")
]
"""Names that mean the two samples only where a header has both."""

_PROBE_SIDE = ("probe", "query", "test", "first", "left")
_REFERENCE_SIDE = (
    *("bio_ref", "reference", "ref", "gallery", "model", "template", "claimed", "second", "right"),
    *("enrol", "enroll", "enrolled", "enrolment", "enrollment"),
)
OF_PROBE, OF_REFERENCE = (
    [*(side + "_{}" for side in sides), *("{}_" + end for end in (*sides, *ends))]
    for sides, ends in ((_PROBE_SIDE, "1a"), (_REFERENCE_SIDE, "2b"))
)
"""How a header names a label of one of the two samples."""

BY_ROLE = {
    "score": SCORE,
    "label": LABEL,
    "probe": PROBE,
    "reference": REFERENCE,
    "probe_subject": PROBE_SUBJECT,
    "reference_subject": REFERENCE_SUBJECT,
    "attack": ATTACK,
    "species": SPECIES,
    "fold": FOLD,
    "rules": (RULES,),
}


@functools.lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """Make `Probe Subject ID`, `probeSubjectId` and `probe_subject_id` alike."""
    return re.sub(r"""[\s_"'-]+""", "", name).casefold()


def matching(header: Sequence[str], names: Sequence[str]) -> list[int]:
    """Return the positions of the columns with one of these names, in the order of the names."""
    order = {plain(name): rank for rank, name in enumerate(names)}
    found = [index for index, column in enumerate(header) if plain(column) in order]
    return sorted(found, key=lambda index: order[plain(header[index])])


def both(header: Sequence[str], pairs: Sequence[tuple[str, str]]) -> list[int]:
    """Return the positions of the first pair of names that the header has both of, or none."""
    places = {plain(column): index for index, column in enumerate(header)}
    for pair in pairs:
        if all(plain(name) in places for name in pair):
            return [places[plain(name)] for name in pair]
    return []


def first(header: Sequence[str], names: Sequence[str], where: str) -> int | None:
    """Return the position of the column with the earliest of these names, or None."""
    found = matching(header, names)
    return named(header, header[found[0]], where) if found else None


def of_condition(header: Sequence[str], label: str, where: str) -> int | None:
    """Return the position of a label's column, which may be named as the probe's, or None."""
    return first(header, [form.format(label) for form in ("{}", *OF_PROBE)], where)


def of_other_side(header: Sequence[str], column: int, where: str) -> int | None:
    """Return the position of the references' column of the label that a column has, or None."""
    name = plain(header[column])
    forms = (re.fullmatch(plain(form).format("(.+)"), name) for form in OF_PROBE)
    labels = [*(match[1] for match in forms if match), name]
    return first(header, [form.format(each) for each in labels for form in OF_REFERENCE], where)


def only(header: Sequence[str], names: Sequence[str], option: str, where: str) -> int | None:
    """Return the position of the one column with any of these names, or None.

    Two such columns are refused, since a wrong choice would be a wrong figure. The message offers
    `--option` to choose with.
    """
    found = [header[index] for index in matching(header, names)]
    if len(set(found)) > 1:
        raise InputError(
            f"{where}: both {found[0]!r} and {found[-1]!r} could be the {option} column. "
            f"Choose with --{option} COLUMN."
        )
    return first(header, names, where)


def named(header: Sequence[str], name: str, where: str) -> int:
    """Return the position of a column that must be there, and only once."""
    found = [index for index, column in enumerate(header) if column == name] or matching(
        header, [name]
    )
    if not found:
        choices = [repr(column)[1:-1] for column in header if column]
        raise InputError(f"{where}: there is no column {name!r}. {nearest(name, choices)}")
    if len(found) > 1:
        raise InputError(f"{where}: {len(found)} columns are named {name!r}. Rename all but one.")
    return found[0]


def listed(header: Sequence[str]) -> str:
    """Quote a header's first few names, for a message."""
    return some(repr(column[:60]) for column in header)
