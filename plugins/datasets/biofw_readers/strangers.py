"""Subject labels, such as -1, that stand for many people and name none of them."""

import re
from collections.abc import Callable, Collection

from biofw.api import InputError

_STRANGERS = re.compile(
    r"""
      -0*(1|9+)([.,]0+)? | [-?]* | n/a | none | null | nobody | no[\s_-]?(id|one|match|label)
    | ( unknown | unk | unlabell?ed | unidentified | unassigned | unenroll?ed | anonymous
      | distract[oe]r | stranger | impost[oe]r | junk | other | outlier | background | misc
      ) s? ([\s_-]?(person|people|face|subject|id|identity|identitie|image)s?)?
    """,
    re.VERBOSE | re.IGNORECASE,
)
_MISSING = {"", "-", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None"}
"""What tables write for a missing value. 'Na' and 'Nan' are people's names."""
_BRACKETS = " _<>()[]"


def names_nobody(subject: str) -> bool:
    """Tell whether a label is one that people give to everybody whom they cannot name."""
    return subject in _MISSING or bool(_STRANGERS.fullmatch(subject.strip(_BRACKETS)))


def check_declared(setting: str, labels: Collection[str], subjects: Collection[str]) -> None:
    """Refuse a slip in `junk` or `distractors`, which would leave strangers as one subject.

    A usual label may be absent: if the data spells it otherwise, that spelling is caught.
    """
    for label in labels:
        if label not in subjects and not names_nobody(label):
            raise InputError(f"'{setting}' names the subject '{label}', which no sample has.")


def doubts(
    subjects: list[str], declared: Collection[str], where: Callable[[int], str]
) -> dict[str, str]:
    """Return what to ask of the user, for each subject that names nobody and is not `declared`.

    The question waits, since a protocol's own `junk` may answer it. A missing value is refused now.
    """
    questions = {
        subject: (
            f"{where(subjects.index(subject))}: '{subject}' names no subject, and is the label of "
            f"{subjects.count(subject):,} of the samples. Say what they are. In the dataset's "
            f"settings, junk: ['{subject}'] leaves them out, and distractors: ['{subject}'] makes "
            f"each a person of their own. 'biofw init' takes --junk='{subject}' or "
            f"--distractors='{subject}'. If they are somebody, give a name in the data, or with "
            "'rename'."
        )
        for subject in dict.fromkeys(subjects)
        if names_nobody(subject) and subject not in declared
    }
    for subject in filter(_MISSING.__contains__, questions):
        raise InputError(questions[subject])
    return questions
