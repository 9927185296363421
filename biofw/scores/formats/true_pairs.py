"""Who is mated in pyeer's CMC format, which lists the mated pairs in a second file."""

from dataclasses import replace

import numpy as np

from biofw.api import InputError
from biofw.data.tables.ids import numbered
from biofw.scores.formats.identities import SAMPLES, SUBJECTS
from biofw.scores.formats.trials import FileTrials


def with_true_pairs(scored: FileTrials, pairs: FileTrials) -> FileTrials:
    """Label the scored trials: those in `pairs` are mated, and all the others are not."""
    (probes, references, true_probes, mates), names = numbered(
        f"{scored.name} and {pairs.name}",
        *(file.columns[side] for file in (scored, pairs) for side in SAMPLES),
    )
    compared = probes.astype(np.int64) * len(names) + references
    true = true_probes.astype(np.int64) * len(names) + mates
    mated = np.isin(compared, true)
    if not mated.any():
        raise InputError(
            f"{pairs.where(0)}: neither this pair nor any other is in {scored.name}. Each "
            "is `probe template`, spelled as there."
        )
    # Such a probe would pass for one that is not enrolled, and rank-1 would be too high.
    if (lost := np.isin(true_probes, probes) & ~np.isin(true_probes, probes[mated])).any():
        raise InputError(
            f"{pairs.where(int(lost.argmax()))}: {scored.name} has this probe, but no score "
            "against its mate. Correct the pair, or add the comparison with the score nan."
        )
    unscored = int(np.count_nonzero(~np.isin(true, compared[mated])))
    return replace(
        scored,
        format="pyeer-cmc",
        classes=mated.astype(np.int8),
        columns={role: column for role, column in scored.columns.items() if role not in SUBJECTS},
        left_out={
            **scored.left_out,
            **({"true_pairs_without_a_score": unscored} if unscored else {}),
        },
    )
