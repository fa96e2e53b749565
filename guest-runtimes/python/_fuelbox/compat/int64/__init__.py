"""Gives programs 64-bit default integers, as on a desktop, although the guest is a 32-bit platform."""
