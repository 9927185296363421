"""Scores that were computed elsewhere, as entries to a protocol's board.

`trial_list` writes the comparisons to make, and `importing` makes a result of their scores.

- `loading` gives the experiment.
- `comparisons` says which comparisons a list has, and `giveaway` what its shape alone would tell.
- `blind_names` names the samples of a blind list, and `sample_files` writes them under those names.
  `metadata` tells it which files hold more than their pixels.
- `score_rows` finds the samples and folds that a score file names.
- `matching` finds the row of each comparison.
- `embedding_file` writes a method's features, which enter a board as any embeddings do.
- `direction` tells distances from similarities, and `scales` whether the folds share a scale.
"""
