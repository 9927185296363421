"""Names that tell nothing of a sample, and that the organiser can derive again from the data.

A name is a keyed hash of the sample's id. The key is a hash of which id has which content. Ids and
subjects alone would not do, since a private dataset's `s01/1.png` to `s40/10.png` can be guessed.
An entrant who has every sample still lacks the id of each, and that is the very thing to be hidden.
"""

import hashlib
import hmac
import json
import re

from biofw.data.digests import content_digests
from biofw.entries.comparisons import tested_samples, tests_of
from biofw.entries.sample_files import are_at_hand
from biofw.results.experiment import Experiment

BLIND_NAME = re.compile(r"(?:.*[/\\])?(x[0-9a-f]{16})(?:\.\w+)?")
"""Matches a blind name, with any folder and extension. The letter keeps it from being a number."""


def blind_names(experiment: Experiment, by_content: bool) -> dict[str, int]:
    """Return the position of each tested sample by its blind name, which has no extension.

    Args:
        experiment: The samples and their folds.
        by_content: Whether the samples' content makes the key. Where it is not at hand, their
            subjects must do.
    """
    positions = tested_samples(tests_of(experiment))
    samples = experiment.samples[positions]
    ids = samples.column("id").tolist()
    hidden = content_digests(samples) if by_content else samples.column("subject").tolist()
    secret = hashlib.sha256(json.dumps(sorted(zip(ids, hidden, strict=True))).encode()).digest()
    digests = (hmac.digest(secret, name.encode(errors="surrogatepass"), "sha256") for name in ids)
    names = (f"x{digest[:8].hex()}" for digest in digests)
    return dict(zip(names, positions.tolist(), strict=True))


def content_is_at_hand(experiment: Experiment) -> bool:
    """Tell whether every tested sample can be read."""
    return are_at_hand(experiment.samples[tested_samples(tests_of(experiment))])
