"""The screens. Only this package imports Textual, and it reaches a run by a `RunConnection`."""
