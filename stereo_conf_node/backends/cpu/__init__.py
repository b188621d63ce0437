"""The CPU back end: Numba kernels on portable SIMD vectors."""
