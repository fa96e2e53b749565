"""Loads the shell. The host runs this on top of any Python image, to make the image for shell runs."""

from _fuelbox.lifecycle import shell_loader

shell_loader.load()
