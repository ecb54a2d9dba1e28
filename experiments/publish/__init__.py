"""The tables of the README and docs/results.md, from the records in experiments/results/."""
