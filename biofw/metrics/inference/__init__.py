"""A figure with its evidence: its interval over subjects or seeds, and paired tests."""
