"""Renders boards, plots and meters as coloured text for any terminal, without Textual."""
