"""The Python API: one call a job. The command line is a thin layer over it."""
