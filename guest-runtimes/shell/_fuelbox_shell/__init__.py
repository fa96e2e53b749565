"""The shell: dash's language and the commonest of GNU's commands, inside the Python guest."""
