"""Compiled scans over many boards."""
