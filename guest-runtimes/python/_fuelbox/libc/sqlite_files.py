"""The locks and the shared memory of SQLite's files, for the connections of one sandbox. See `abiN/sqlite.wat`.

Other sandboxes may have the same folder of the host mounted. While any connection here has a lock on a file there, a
folder `NAME.lock` keeps them out.
"""

import errno
import posix
from contextlib import suppress

from .. import protocol
from . import memory

_OK, _BUSY = 0, 5
_NONE, _SHARED, _RESERVED, _PENDING, _EXCLUSIVE = range(5)
_SHM_UNLOCK, _SHM_EXCLUSIVE = 1, 8
# The offset in SQLite's `unixFile` of the path of its lock.
_LOCK_PATH = 24
# The inode numbers of files in memory are below this.
_FIRST_HOST_INODE = 1 << 51

# The database that each `unixFile` is using, and the same by the path of its lock.
_by_file: dict[int, _Database] = {}
_by_path: dict[bytes, _Database] = {}


class _Database:
    def __init__(self, lock_path: bytes) -> None:
        self.lock_path = lock_path
        self.has_lock_folder = False
        # The level of each file's lock.
        self.levels: dict[int, int] = {}
        self.regions: list[bytes] = []
        self.mapped_by: set[int] = set()
        # For each slot of the shared memory, the files that have it locked, and whether exclusively.
        self.slots: list[dict[int, bool]] = [{} for _ in range(8)]

    def keep_others_out(self) -> bool:
        try:
            if posix.stat(self.lock_path.rpartition(b"/")[0] + b"/").st_ino >= _FIRST_HOST_INODE:
                posix.mkdir(self.lock_path)
                self.has_lock_folder = True
        except OSError as error:
            # A file in a read-only folder needs no lock.
            return error.errno != errno.EEXIST
        return True

    def highest_other_level(self, file: int) -> int:
        return max((level for other, level in self.levels.items() if other != file), default=_NONE)


def _database(file: int) -> _Database:
    if file not in _by_file:
        path = memory.read_string(memory.words(file + _LOCK_PATH)[0])
        _by_file[file] = _by_path[path] = _by_path.get(path) or _Database(path)
    return _by_file[file]


def _forget_if_unused(file: int) -> None:
    database = _by_file[file]
    if file not in database.levels and file not in database.mapped_by:
        del _by_file[file]
    if not database.levels and not database.mapped_by:
        _by_path.pop(database.lock_path, None)


@memory.callback(protocol.LOCK_DATABASE)
def _lock(file: int, wanted: int, *_: int) -> int:
    database = _database(file)
    levels, other = database.levels, database.highest_other_level(file)
    if levels.get(file, _NONE) >= wanted:
        return _OK
    if other >= (_PENDING if wanted == _SHARED else _RESERVED) or not (levels or database.keep_others_out()):
        _forget_if_unused(file)
        return _BUSY
    # A writer that has to wait for readers keeps new ones away meanwhile.
    levels[file] = _PENDING if wanted == _EXCLUSIVE and other else wanted
    return _OK if levels[file] == wanted else _BUSY


@memory.callback(protocol.UNLOCK_DATABASE)
def _unlock(file: int, wanted: int, *_: int) -> int:
    database = _by_file.get(file)
    if database and database.levels.get(file, _NONE) > wanted:
        database.levels[file] = wanted
        if wanted == _NONE:
            del database.levels[file]
        if database.has_lock_folder and not database.levels:
            database.has_lock_folder = False
            with suppress(OSError):
                posix.rmdir(database.lock_path)
        _forget_if_unused(file)
    return _OK


@memory.callback(protocol.IS_DATABASE_RESERVED)
def _is_reserved(file: int, answer: int, *_: int) -> int:
    memory.words(answer)[0] = any(level >= _RESERVED for level in _database(file).levels.values())
    _forget_if_unused(file)
    return _OK


@memory.callback(protocol.MAP_SHARED_MEMORY)
def _map(file: int, number: int, size: int, may_extend: int, answer: int) -> int:
    database = _database(file)
    database.mapped_by.add(file)
    while may_extend and len(database.regions) <= number:
        database.regions.append(bytes(size))
    memory.words(answer)[0] = memory.address_of(database.regions[number]) if number < len(database.regions) else 0
    return _OK


@memory.callback(protocol.LOCK_SHARED_MEMORY)
def _lock_slots(file: int, first: int, count: int, flags: int, _: int) -> int:
    slots, exclusive = _database(file).slots[first : first + count], bool(flags & _SHM_EXCLUSIVE)
    if flags & _SHM_UNLOCK:
        for holders in slots:
            holders.pop(file, None)
        return _OK
    if any(exclusive or theirs for holders in slots for other, theirs in holders.items() if other != file):
        return _BUSY
    for holders in slots:
        holders[file] = exclusive
    return _OK


@memory.callback(protocol.UNMAP_SHARED_MEMORY)
def _unmap(file: int, *_: int) -> int:
    if database := _by_file.get(file):
        for holders in database.slots:
            holders.pop(file, None)
        database.mapped_by.discard(file)
        if not database.mapped_by:
            database.regions.clear()
        _forget_if_unused(file)
    return _OK


@memory.callback(protocol.FIND_LOG)
def _find_log(path: int, *_: int) -> int:
    """SQLite opens a log even to read. In a read-only folder that has none, it gets an empty one."""
    name = memory.read_string(path)
    if not posix.access(name, posix.F_OK):
        try:
            posix.close(posix.open(name, posix.O_WRONLY | posix.O_CREAT))
        except OSError as error:
            if error.errno == errno.EROFS:
                return memory.constant(b"/dev/null")
    return path
