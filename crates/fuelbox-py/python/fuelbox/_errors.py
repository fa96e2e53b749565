"""The exceptions for errors outside the guest."""


class FuelboxError(Exception):
    """A bad request or a fault of the host. Whatever a program does is an `Outcome` instead."""


class InvalidRequestError(FuelboxError, ValueError):
    """The request, or something that came with it, cannot be used."""


class InvalidPolicyError(FuelboxError, ValueError):
    """A policy is unknown or its file is wrong."""


class InvalidSessionError(FuelboxError):
    """A session is closed, or its file cannot be read or written."""


class InvalidPluginError(FuelboxError):
    """A plugin cannot be loaded, or is closed."""


class InstallError(FuelboxError):
    """The guest could not be fetched, compiled or stored."""


class HostError(Exception):
    """Raise this in a tool or a host function to pass a message to the program. Other exceptions' are hidden."""
