"""Shared numba support: compilation, SIMD intrinsics and random streams."""
