"""Searches and batches on a Dask cluster. Only `connection` and `tasks` import Dask."""
