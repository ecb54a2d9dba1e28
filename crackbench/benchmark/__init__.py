"""Plan runs, launch one process for each, and collect the results."""
