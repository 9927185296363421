"""`biofw.evaluate`: the figures of embeddings that are in memory, by the rules of a run.

- `evaluating` is the call. Start reading there.
- `arguments` turns tensors, lists and columns into checked arrays.
- `listing` makes samples of the rows, as a dataset does.
- `experiments` cuts the trials with a bundled protocol, and takes out repeated rows.
- `rows` hands the features to a comparator.
"""
