"""The numbers of the messages to the host, which generates this module from `guest-runtimes/protocol.rs`."""

JOB: int
BUFFER: int
READY: int
DONE: int
ERROR: int
RESULT: int
ATTACH: int
FIGURE: int
VIOLATION: int
TIMER: int
CPU_TIME: int
END_THREADS: int
CALL: int
SHELL: int
MOUNT_PACKAGE: int
