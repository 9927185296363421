"""Scores that were computed elsewhere, as entries to a protocol's board.

`trial_list` writes the comparisons to make, and `importing` makes a result of their scores.

- `comparisons` says which comparisons a list has, and `giveaway` what its shape alone would tell.
- `blind_names` names the samples of a blind list, and `sample_files` writes them under those names.
- `score_rows` finds the samples and folds that a score file names.
- `matching` finds the row of each comparison. `identical_pairs` may excuse a few that have none.
- `direction` tells distances from similarities.
"""
