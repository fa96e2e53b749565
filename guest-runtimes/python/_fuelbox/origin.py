"""Uses file names to tell the user's code apart from the libraries' and the runner's."""

from types import CodeType

# The archive that holds the standard library and the bundled packages.
LIBRARY = "/usr/local/lib/python315.zip"
# The folder in which each pinned package has a folder, once it has been imported.
PINNED = "/usr/packages/"
# The folder in which each package that the host adds has a folder.
ADDED = "/packages/"
# The file name of the frame from which the shell calls a program.
SHELL_PROGRAM = "<shell python>"
_USERS = ("/", "<turn ", "<doctest ", SHELL_PROGRAM)
_NOT_THE_USERS = ("/usr/", ADDED, "<frozen ", "<fuelbox ")


def is_users_file(filename: str) -> bool:
    """Whether the file is the user's code: the script, a turn, or a module in the workspace or in a mount."""
    return filename.startswith(_USERS) and not filename.startswith(_NOT_THE_USERS)


def is_runner_code(code: CodeType) -> bool:
    return code.co_filename.startswith("<fuelbox ")


def is_library_file(filename: str) -> bool:
    """Whether the file is a library's or the runner's. Code that was compiled from a string is not."""
    return filename.startswith(_NOT_THE_USERS)
