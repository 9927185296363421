"""Samples as lazy rows. A stage or a Gram tile is computed when first asked for, and once."""
