"""The wheel puts the guest's `codec*` modules here, from guest-runtimes/python/runner."""
