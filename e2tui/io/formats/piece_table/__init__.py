"""Reads piece tables, inferring the header, grey value, side order and size."""
