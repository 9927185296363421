"""Keep computed values by a key of all that determines them, and what each one cost."""
