"""How far a figure can be trusted: its interval over subjects or seeds, and paired tests."""
