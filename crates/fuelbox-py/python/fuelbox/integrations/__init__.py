"""Fuelbox for agent frameworks: `smolagents`, `dspy`, `deepagents` and `inspect_ai`. docs/agents.md shows each.

Each module needs its framework, which the extra of the same name installs. They use only the public API of `fuelbox`.
"""
