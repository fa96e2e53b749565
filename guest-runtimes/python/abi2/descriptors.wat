;; Duplicated descriptors and pipes, which WASI does not have.

;; A `to` of -1 asks for the lowest free descriptor.
(func $fuelbox_duplicate (param $from i32) (param $to i32) (result i32)
  (local $out i32) (local $errno i32)
  (local.set $out (i32.sub (global.get 0) (i32.const 16)))
  (local.set $errno (call $host_door_call (i32.const @DUPLICATE) (local.get $from) (local.get $to) (local.get $out)))
  (local.set $to (i32.load (local.get $out)))
  (call $fuelbox_wake_pipe_waiters)
  (call $fuelbox_result (local.get $errno) (local.get $to)))

(func $_Py_dup (param $from i32) (result i32)
  (local $to i32)
  (local.set $to (call $fuelbox_duplicate (local.get $from) (i32.const -1)))
  (if (i32.lt_s (local.get $to) (i32.const 0)) (then (drop (call $PyErr_SetFromErrno (i32.load (i32.const @os_error))))))
  (local.get $to))

;; Any negative `to` becomes one that is out of range.
(func $dup2 (param $from i32) (param $to i32) (result i32)
  (call $fuelbox_duplicate (local.get $from)
    (select (i32.const -2) (local.get $to) (i32.lt_s (local.get $to) (i32.const 0)))))

(func $__dup3 (param $from i32) (param $to i32) (param $flags i32) (result i32)
  (call $dup2 (local.get $from) (local.get $to)))

(func $pipe2 (param $ends i32) (param $flags i32) (result i32)
  (call $fuelbox_result
    (call $host_door_call (i32.const @PIPE) (local.get $flags) (local.get $ends) (i32.const 0)) (i32.const 0)))

;; Takes the errno of a call. If it is EINPROGRESS, a pipe was not ready: this waits until another thread has used a
;; descriptor, and returns -1 for the call to be repeated, or EINTR.
;;
;; The threads that wait form a list. Each has two words on its stack: the one that it waits for, and the next link.
(func $fuelbox_wait_for_pipe (param $errno i32) (result i32)
  (local $link i32) (local $answer i32)
  (if (i32.ne (local.get $errno) (i32.const 26))
    (then
      (if (i32.load (i32.const @pipe_waiters)) (then (call $fuelbox_wake_pipe_waiters)))
      (return (local.get $errno))))
  (local.set $link (i32.sub (global.get 0) (i32.const 16)))
  (i32.store (local.get $link) (i32.const 0))
  (i32.store offset=4 (local.get $link) (i32.load (i32.const @pipe_waiters)))
  (i32.store (i32.const @pipe_waiters) (local.get $link))
  (local.set $answer (call $host_door_call (i32.const @WAIT) (local.get $link) (i32.const -1) (i32.const -1)))
  (if (i32.eqz (local.get $answer)) (then (return (i32.const -1))))
  ;; This takes the link out of the list.
  (call $fuelbox_wake_pipe_waiters)
  (i32.const 27))

(func $fuelbox_wake_pipe_waiters
  (local $link i32)
  (loop $next
    (if (i32.eqz (local.tee $link (i32.load (i32.const @pipe_waiters)))) (then (return)))
    (i32.store (local.get $link) (i32.const 1))
    (i32.store (i32.const @pipe_waiters) (i32.load offset=4 (local.get $link)))
    (br $next)))

(func $__wasi_fd_read (param i32 i32 i32 i32) (result i32)
  (local $errno i32)
  (loop $again
    (local.set $errno
      (call $fuelbox_wait_for_pipe
        (call $__imported_wasi_snapshot_preview1_fd_read (local.get 0) (local.get 1) (local.get 2) (local.get 3))))
    (br_if $again (i32.lt_s (local.get $errno) (i32.const 0))))
  (local.get $errno))

(func $__wasi_fd_write (param i32 i32 i32 i32) (result i32)
  (local $errno i32)
  (loop $again
    (local.set $errno
      (call $fuelbox_wait_for_pipe
        (call $__imported_wasi_snapshot_preview1_fd_write (local.get 0) (local.get 1) (local.get 2) (local.get 3))))
    (br_if $again (i32.lt_s (local.get $errno) (i32.const 0))))
  (local.get $errno))

(func $__wasi_poll_oneoff (param i32 i32 i32 i32) (result i32)
  (local $errno i32)
  (loop $again
    (local.set $errno
      (call $fuelbox_wait_for_pipe
        (call $__imported_wasi_snapshot_preview1_poll_oneoff (local.get 0) (local.get 1) (local.get 2) (local.get 3))))
    (br_if $again (i32.lt_s (local.get $errno) (i32.const 0))))
  (local.get $errno))

(func $__wasi_fd_close (param $descriptor i32) (result i32)
  (call $fuelbox_wake_pipe_waiters)
  (call $__imported_wasi_snapshot_preview1_fd_close (local.get $descriptor)))
