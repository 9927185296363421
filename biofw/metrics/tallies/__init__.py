"""Tallies: the counts that are kept where the scores are too many to hold, and their figures."""
