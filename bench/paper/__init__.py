"""The experiments of the load-shedding paper, scaled to a small machine."""
