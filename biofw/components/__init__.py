"""Plugins as the engine handles them: their recipes, declarations, lifecycle and state.

resolving     Turn a name and its settings into a recipe.
validation    Check one setting against its type.
place         Where a setting was written, for errors.
recipe        A component's class and parameters, from which fresh instances are built.
declarations  What a method says that it uses: labels, annotations, the test, outside data.
lifecycle     Run `load` once in a process.
calls         Call a plugin, and hold what it returns to its contract.
state         What a component has learned, as values that can be stored.
held          A live object among its parameters, which is shared and never stored.
live_objects  What such an object holds, and a digest of that.
adapters/     Torch modules, functions and scikit-learn estimators as components.
versions      The distributions that a component comes from.
imports       The code that a plugin imports, for cache keys.
named_files   The files and environment variables that its code names, for the same.
opened_files  The files that a plugin opens by itself, for the same.
"""
