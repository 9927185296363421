"""The layouts of other tools' score files, and how each becomes a table of trials."""
