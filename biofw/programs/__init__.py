"""Base classes for a vendor's command-line program. Import each name from here.

components  A descriptor that runs an extractor, and a comparator that runs a matcher.
commands    A class's command: its words, its placeholders and its files.
calling     One call, with a time limit, in a folder of its own.
printed     The score in what a program has printed.
"""

from biofw.programs.components import ProgramDescriptor, ProgramMatcher

__all__ = ["ProgramDescriptor", "ProgramMatcher"]
