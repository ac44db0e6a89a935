"""The HTML tables and styles that reports and notebooks share."""

from collections.abc import Iterable, Sequence
from html import escape

from e2tui.rendering import theme

CONTENT_STYLE = f"""
a {{ color: {theme.BLUE} }} summary {{ cursor: pointer; margin: .4rem 0 }}
table {{ border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }}
th, td {{ text-align: right; padding: .3rem .6rem; border-bottom: 1px solid {theme.SHADE} }}
th:first-child, td:first-child {{ text-align: left }}
th, figcaption {{ color: {theme.MUTED}; font-weight: normal }}
figure {{ margin: 1.5rem 0 }} svg {{ max-width: 100%; height: auto }}
svg text {{ fill: {theme.MUTED}; font-size: 13px }} .grid {{ stroke: {theme.SHADE} }}
"""


def render_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return an HTML table. The cells of `rows` must already be escaped."""
    head = "".join(f"<th>{escape(heading)}</th>" for heading in headings)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f"<table><tr>{head}</tr>{body}</table>"


def render_notebook_output(fragments: Iterable[str]) -> str:
    """Wrap HTML `fragments` in an element whose style leaves the rest of a notebook unchanged."""
    style = (
        f"div.e2tui {{ background: {theme.BACKGROUND}; color: {theme.TEXT}; max-width: 900px; "
        f"padding: 1rem; tr, th, td {{ background: {theme.BACKGROUND} }} "
        f"p, td {{ color: {theme.TEXT} }} {CONTENT_STYLE} }}"
    )
    return f'<div class="e2tui"><style>{style}</style>{"".join(fragments)}</div>'
