"""Starts, runs and ends a job. Read `main` first."""
