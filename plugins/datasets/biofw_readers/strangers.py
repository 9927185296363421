"""Ask what is meant by a subject that names nobody."""

from collections.abc import Callable, Collection

from biofw.api import InputError
from biofw.data.strangers import MISSING, names_nobody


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
    for subject in filter(MISSING.__contains__, questions):
        raise InputError(questions[subject])
    return questions
