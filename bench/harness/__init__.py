"""Drives the agent and its workloads from outside, for the tests, the demo and the benchmarks."""
