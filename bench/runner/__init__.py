"""Runs the benchmark: starts servers and drivers, measures, and reports."""
