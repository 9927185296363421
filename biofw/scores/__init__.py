"""Score files: reading other tools', evaluating them, and writing bob's.

`reading` turns a file into a table of comparisons, by the steps that `formats` describes. The
other modules here split, evaluate and compare such tables, `fusing` makes one file of several
systems', and `export` writes a result's scores.
"""
