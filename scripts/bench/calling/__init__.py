"""The parts of `calls.py`: its inputs, its list of calls, and the process that makes them."""
