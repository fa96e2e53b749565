"""The runner: what runs inside the guest, around the user's program."""
