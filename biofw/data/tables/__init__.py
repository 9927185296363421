"""Users' tables, as text, Parquet or a workbook.

`sources` turns a file into lines, `dialect` finds the header and the delimiter, `table` parses
the rows, and `values` turns their cells into numbers or codes. `columns` has the usual names of
the columns of trials, `labels` the words for mated and non-mated, and `ids` numbers the samples.
"""
