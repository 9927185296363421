"""What `biofw init` says that it found."""

from collections.abc import Iterator
from typing import Any

from biofw.data.forms import NOUNS
from biofw.messages import counted, some
from biofw.starter.facts import Facts
from biofw.starter.survey import Survey

SHOWN = 5


def findings(survey: Survey) -> dict[str, Any]:
    """Return the findings as JSON values. The counts are from before any copy is left out."""
    found = Facts(survey.samples, survey.shapes)
    people = found.people
    return {
        "subjects": len(people.subjects),
        "samples": len(found.samples),
        "kind": NOUNS[found.form],
        "subjects_with_one_sample": len(people.subjects) - people.repeated,
        "distractors": found.distractors,
        "junk": len(survey.listing.left_out.get("left_out_as_junk", ())),
        "labels": {name: len(found.labels[name]) for name in found.labels if name != "subject"},
        "roles": dict(found.labels.get("role", {})),
        "boxes": found.having("box"),
        "landmarks": found.having("landmarks"),
        "duplicates": dict(survey.duplicates),
        "unreadable": dict(survey.unreadable),
        "failed_embeddings": survey.placeholders,
        "unusable": dict(survey.unusable),
        "strays": list(survey.listing.strays),
    }


def in_words(found: dict[str, Any]) -> Iterator[str]:
    """Yield the sentences that tell of `findings`, with the summary first."""
    yield (
        f"Found {counted(found['samples'], found['kind'])} of "
        f"{counted(found['subjects'], 'subject')}, with "
        f"{counted(len(found['duplicates']), 'duplicate')} and "
        f"{counted(len(found['unreadable']), 'unreadable file')}."
    )
    if found["subjects_with_one_sample"]:
        yield f"Subjects with one {found['kind']} only: {found['subjects_with_one_sample']:,}."
    if found["distractors"]:
        yield f"Distractors among them, each a person of their own: {found['distractors']:,}."
    if found["junk"]:
        yield f"Left out as junk, and not among them: {found['junk']:,}."
    if labels := found["labels"]:
        sizes = (f"{name} ({counted(count, 'value')})" for name, count in labels.items())
        yield f"Labels: {some(sizes)}."
    if "template" in labels:
        yield (
            "This compares single samples. To compare the sets that share a 'template', give their "
            "pairs with --trials or, for a search, set 'templates: true' for the dataset."
        )
    if roles := found["roles"]:
        none = found["samples"] - sum(roles.values())
        counts = {**roles, "none": none}
        yield f"Roles: {', '.join(f'{n:,} {role}' for role, n in counts.items() if n)}."
    for name in ("boxes", "landmarks"):
        if found[name]:
            yield f"With {name}: {found[name]:,}."
    if names := found["failed_embeddings"]:
        yield f"Embeddings that are zero or not finite, which stay in: {some(names, SHOWN)}."
    for why in dict.fromkeys(found["unusable"].values()):
        names = [name for name, reason in found["unusable"].items() if reason == why]
        yield f"Kept, and will count as failed: {some(names, SHOWN)}. The reason: {why}."
    if found["kind"] == NOUNS["bytes"]:
        yield "biofw does not decode these files, so only a method that takes bytes can read them."
    if names := found["strays"]:
        kind = {"clip": "audio", "file": "of the samples' type"}.get(found["kind"], "pictures")
        yield f"Passed over, because they are not {kind}: {some(names, SHOWN)}."


def left_out(survey: Survey) -> Iterator[str]:
    """Yield a sentence for each of the first few samples that were left out, and count the rest."""
    for reasons in (survey.unreadable, survey.duplicates):
        yield from (f"Left out {name}: {why}." for name, why in list(reasons.items())[:SHOWN])
        if len(reasons) > SHOWN:
            yield f"Left out {len(reasons) - SHOWN:,} more like these, listed under 'exclude'."
