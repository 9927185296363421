"""Where tasks run: in this process, in worker processes or on Dask, within a memory budget."""
