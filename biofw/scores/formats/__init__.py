"""The layouts of other tools' score files, and how each becomes a table of comparisons.

`biofw.scores.reading` joins these steps:

1. A file becomes `FileTrials` (in `trials`), with an entry for each row and the ids still as text.
   - `rows` reads a table with a row for each comparison. `layout` gives each column its role, by
     the names in `biofw.data.tables.columns` or, through `inference`, by its content. `request`
     says what the table must provide, and `asvspoof` lists that challenge's layouts.
   - `matrices` reads a matrix, and `matrix_labels` says whose its rows and columns are.
   - `lists` reads the mated and the non-mated scores from a file each.
   - `arrays` opens NumPy's and MATLAB's files for them.
2. `key` and `true_pairs` take what is mated from a second file.
3. `assembly` leaves out what is no comparison, and makes the table. `strangers` deals with junk
   and distractors for it, and `identities` numbers the subjects and the samples. `attacks` reads
   the species, and makes a table of the attacks on a verifier.
"""
