"""Names that tell nothing of a sample, and that the organiser can derive again from the data.

A name is a keyed hash of the sample's id. The key is a hash of which id has which content. Ids and
subjects alone would not do, since a private dataset's `s01/1.png` to `s40/10.png` can be guessed.
An entrant who has every sample still lacks the id of each, and that is the very thing to be hidden.
"""

import hmac
import re

from biofw.api import Array
from biofw.entries.comparisons import tested_samples, tests_of
from biofw.results.experiment import Experiment
from biofw.storage.hashing import key

BLIND_NAME = re.compile(r"(?:.*[/\\])?(x[0-9a-f]{16})(?:\.\w+)?")
"""Matches a blind name, with any folder and extension. The letter keeps it from being a number."""


def blind_names(experiment: Experiment, by_content: bool = True) -> dict[str, int]:
    """Return the position of each tested sample by its blind name, which has no extension.

    Args:
        experiment: The samples and their folds.
        by_content: Whether their content makes the key. If not, or if they have none, their
            subjects do.
    """
    samples, tested = experiment.samples, tested_samples(tests_of(experiment)).tolist()
    ids: Array = samples.column("id")
    hidden = experiment.digests if by_content and experiment.digests else samples.column("subject")
    secret = bytes.fromhex(key(sorted([ids[each], hidden[each]] for each in tested)).digest)

    def name(sample: int) -> str:
        text = ids[sample].encode(errors="surrogatepass")
        return "x" + hmac.digest(secret, text, "sha256")[:8].hex()

    return {name(sample): sample for sample in tested}
