"""Plugins as the engine handles them: their recipes, declarations, lifecycle and state."""
