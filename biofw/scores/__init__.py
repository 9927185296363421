"""Score files: reading other tools' and writing bob's.

Each step of reading has its module, and `reading` joins them:

1. `biofw.data` parses a table.
2. `layout` gives each column its role, from the header's names or, by `inference`, its content.
3. `trials` reads those columns. `lists` and `matrices` make trials of files that have no such rows.
4. `key` and `true_pairs` take what is mated from a second file.
5. `identities` numbers subjects and samples and leaves out what is no comparison.
6. `figures` and `searches` evaluate the `ScoreTable` that results.
"""
