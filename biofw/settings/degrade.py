"""The `degrade` of a protocol file: a list of aligners, in which one value may be swept."""

from typing import Any

from biofw.api import IMAGE_ANNOTATIONS, Protocol
from biofw.components.declarations import needs_of
from biofw.components.place import Place
from biofw.components.recipe import family, label
from biofw.components.resolving import resolve
from biofw.engine.graph.degradation import Degradation
from biofw.settings.alternatives import check_sizes, in_words, variants


def degradations(given: Any, protocol: Protocol, place: Place) -> dict[str, Degradation]:
    """Return each level by its name, such as 'sigma=2'. Without a sweep, the only one is ''.

    Args:
        given: The value of `degrade`.
        protocol: The protocol, whose grants the aligners have too.
        place: That of the whole file.
    """
    body, levels = {"degrade": given}, {}
    check_sizes([(body, place / "degrade")])
    if variants(body, "search", place)[0].choices:
        (place / "degrade").fail("nothing can be searched under 'degrade'. Write 'sweep'.")
    for variant in variants(body, "sweep", place):
        if len(variant.choices) > 1:
            swept = " and ".join(variant.choices)
            (place / "degrade").fail(f"'degrade' may sweep one parameter, not {swept}.")
        level = _level(variant.body["degrade"], protocol, place / "degrade")
        levels[in_words(variant.choices)] = level
    return levels


def _level(given: Any, protocol: Protocol, place: Place) -> Degradation:
    if not given:
        place.fail("'degrade' needs an aligner, as in {blur: {sigma: 2}}, or a list of them.")
    entries = [(given, place)]
    if isinstance(given, list | tuple):
        entries = [(each, place / index) for index, each in enumerate(given)]
    stages = [resolve("aligner", value, where) for value, where in entries]
    granted = tuple(name for name in IMAGE_ANNOTATIONS if name in protocol.grants)
    level, known = Degradation(stages, stages[0].build().takes, granted), set(granted)
    for recipe, (_, where) in zip(stages, entries, strict=True):
        said = f"under 'degrade', {label(stage := recipe.build())}"
        if any(member.learns for member in family(stage)):
            where.fail(
                f"{said} learns, so each fold would have other probes. Use one that does not."
            )
        if not stage.takes == stage.gives == level.form:
            where.fail(f"{said} must take and give {level.form}, as the first one takes.")
        for name in sorted(needs_of(stage) - known):
            where.fail(f"{said} needs the {name}, which the protocol does not grant.")
        known.update(stage.provides)
    return level
