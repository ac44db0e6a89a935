"""The search methods. Only strategies, their context and `kernels` packages import numba."""
