"""Tells the user's code from the libraries' and the runner's."""

from types import CodeType

_NOT_THE_USERS = ("/usr/", "/packages/", "<frozen ", "<fuelbox ")


def is_users_file(filename: str) -> bool:
    """Whether code of this file name is the user's: the script, a turn, or a module in the workspace or a mount."""
    return filename.startswith(("/", "<turn ", "<doctest ")) and not filename.startswith(_NOT_THE_USERS)


def is_runners(code: CodeType) -> bool:
    return code.co_filename.startswith("<fuelbox ")
