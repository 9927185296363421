"""Checks that keep a test fair: leaks, state that folds share, and dependence on the batch.

leaks             Refuse folds whose training meets the test, or whose gallery has a probe.
repeats           Take identical samples out of the folds, where that flatters no figure.
equal_rows        The same for samples with one row in a file of embeddings.
shared_members    Keep two templates that have a sample in common from being compared.
crossing_copies   Count the resized or recompressed copies that cross from part to part.
fresh_state       Give each fit its own copy of what a plugin keeps in its class or module.
shared_state      Refuse a fit that keeps what it learns in the wrong place.
batch_dependence  Find out whether a sample's output depends on the other samples.
"""
