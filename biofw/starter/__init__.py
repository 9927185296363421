"""Write a first protocol file for a user's own data.

Every plugin's name is in `templates/`. A task is one file in `templates/tasks/`, which extends
`protocol-file.jinja` and reads the `Facts` of the data. A pair list has `pair-list.jinja`.
"""

from pathlib import Path

TEMPLATES = Path(__file__).with_name("templates")


def tasks() -> list[str]:
    """Return the names that `biofw init --task` takes."""
    return sorted(file.stem for file in (TEMPLATES / "tasks").glob("*.jinja"))
