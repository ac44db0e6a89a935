"""The GPU kernels, as plain Python that numba can also compile for a CPU, and their compiler."""
