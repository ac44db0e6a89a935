"""Reads every board of a source."""

from e2tui.io.collection import BoardCollection


def load_checked_boards(source, puzzle):
    collection = BoardCollection(source, puzzle)
    return [collection.get_checked(index) for index in range(len(collection))]
