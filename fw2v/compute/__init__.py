"""What kernels are made of: SIMD tiles, compilation, aligned memory and random numbers."""
