"""Training one model across the ranks of an MPI job."""
