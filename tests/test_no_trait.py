"""The framework knows forms of input, and no trait. Those are for plugins."""

import re
from pathlib import Path

import biofw

ROOT = Path(biofw.__file__).parent
TRAIT = re.compile(
    r"(?<![a-z])(faces?|facial|voices?|speakers?|speech|iris(es)?|fingers?|minutiae?|palms?|veins?"
    r"|gaits?|fingerprint (image|picture|sensor|matcher)s?)(?![a-z])",
    re.IGNORECASE,
)
"""A 'fingerprint' alone is a board's hash."""
STARTERS = {"templates", "plugin_templates"}
OTHER_PEOPLES_WORDS = {
    "data/strangers.py": "person|people|face|subject",  # What users call a folder of strangers.
    "data/tables/columns.py": '"speaker", "speaker_id"',  # What users call a column of subjects.
    "numerics/captures/levels.py": "objdetect/src/face_recognize.cpp",  # A source that is cited.
}


def test_no_code_or_message_names_a_trait():
    files = [
        file
        for file in ROOT.rglob("*.*")
        if file.is_file() and not {"__pycache__", *STARTERS} & set(file.relative_to(ROOT).parts)
    ]
    found = [
        f"{name}: {line.strip()}"
        for file in files
        for name in [file.relative_to(ROOT).as_posix()]
        for line in file.read_text("utf-8").splitlines()
        if TRAIT.search(line) and OTHER_PEOPLES_WORDS.get(name, "\n") not in line
    ]
    assert len(files) > 100
    assert found == []
