"""The building blocks of kernels: SIMD tiles, compilation, aligned memory and random numbers."""
