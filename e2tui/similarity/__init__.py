"""Distances between boards, and families of similar ones."""
