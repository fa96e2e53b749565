"""The commands, by family. Each enters itself in `call.COMMANDS`, and behaves as GNU's does in the C locale."""
