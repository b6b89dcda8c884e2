"""Operating-system services: files, memory, threads, signals and the terminal."""
