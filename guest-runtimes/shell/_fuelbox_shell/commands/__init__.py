"""The commands, by family. Each registers itself in `call.COMMANDS`, and behaves as GNU's does in the C locale."""
