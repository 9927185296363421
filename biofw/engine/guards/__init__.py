"""Checks that keep a test fair: leaks, state that folds share, and dependence on the batch."""
