;; CPython's own threads, on a scheduler in the host. Each thread is an instance of its own over the one memory.
;; The host switches between them only inside these functions, all of which run with the GIL released.

;; The body of a thread, on a C stack that starts at `low`. Its first 512 bytes hold the thread's pthread keys.
;; With `low` 0 the stack comes from the heap.
(func $fuelbox_thread (export "fuelbox_thread") (param $argument i32) (param $low i32) (param $size i32)
  (local $owned i32)
  (if (i32.eqz (local.get $low))
    (then
      (global.set 0 (i32.const 0x10000))
      (local.set $low (local.tee $owned (call $malloc (local.get $size))))))
  (memory.fill (local.get $low) (i32.const 0) (i32.const 512))
  (i32.store (i32.const @thread_keys) (local.get $low))
  (i32.store (i32.const @stack_low) (i32.add (local.get $low) (i32.const 512)))
  (i32.store (i32.const @stack_size) (i32.sub (local.get $size) (i32.const 512)))
  (global.set 0 (i32.add (local.get $low) (local.get $size)))
  (call $thread_run (local.get $argument))
  (global.set 0 (i32.const 0x10000))
  (call $free (local.get $owned)))

(func $PyThread_start_joinable_thread
  (param $function i32) (param $argument i32) (param $ident i32) (param $handle i32) (result i32)
  (local $id i32)
  (local.set $id (call $host_door_call (i32.const @SPAWN) (local.get $argument) (i32.const 0) (i32.const 0)))
  (if (i32.eqz (local.get $id)) (then (return (i32.const -1))))
  (i64.store (local.get $ident) (i64.extend_i32_u (i32.add (local.get $id) (i32.const 0x10000))))
  (i32.store (local.get $handle) (local.get $id))
  (i32.const 0))

;; CPython joins only a thread that has announced its end, and nothing switches between that and the end itself.
(func $PyThread_join_thread (param i32) (result i32) (i32.const 0))
(func $PyThread_detach_thread (param i32) (result i32) (i32.const 0))

(func $fuelbox_thread_ident (result i32)
  (i32.add (i32.load (i32.const @thread_id)) (i32.const 0x10000)))

(func $_Py_InitializeRecursionLimits (param $thread i32)
  (if (i32.load (i32.const @stack_size))
    (then
      (drop (call $PyUnstable_ThreadState_SetStackProtection (local.get $thread)
        (i32.load (i32.const @stack_low)) (i32.load (i32.const @stack_size)))))
    (else
      ;; The interpreter is starting, before any call of $fuelbox_enter.
      (drop (call $PyUnstable_ThreadState_SetStackProtection (local.get $thread)
        (i32.const 0xfe0000) (i32.const 0x20000))))))

;; Every lock, queue and join of CPython blocks here. The host answers 0 (the word is set), 1 (time is up) or
;; 2 (a signal); CPython's codes are 0, -2 and -3.
(func $_PySemaphore_Wait (param $semaphore i32) (param $timeout i64) (result i32)
  (local $answer i32)
  (if (i32.eqz (i32.load offset=72 (local.get $semaphore)))
    (then
      (local.set $answer
        (call $host_door_call (i32.const @WAIT) (i32.add (local.get $semaphore) (i32.const 72))
          (i32.wrap_i64 (local.get $timeout)) (i32.wrap_i64 (i64.shr_u (local.get $timeout) (i64.const 32)))))
      (if (local.get $answer) (then (return (i32.sub (i32.const -1) (local.get $answer)))))))
  (i32.store offset=72 (local.get $semaphore) (i32.sub (i32.load offset=72 (local.get $semaphore)) (i32.const 1)))
  (i32.const 0))

;; clock_nanosleep as time.sleep calls it, with an absolute time on the monotonic clock. 27 is EINTR.
(func $fuelbox_sleep_until (param $clock i32) (param $flags i32) (param $time i32) (param $left i32) (result i32)
  (local $ns i64)
  (local.set $ns
    (i64.add (i64.mul (i64.load (local.get $time)) (i64.const 1000000000)) (i64.load32_u offset=8 (local.get $time))))
  (select (i32.const 27) (i32.const 0)
    (i32.eq (i32.const 2)
      (call $host_door_call (i32.const @SLEEP_UNTIL) (i32.const 0)
        (i32.wrap_i64 (local.get $ns)) (i32.wrap_i64 (i64.shr_u (local.get $ns) (i64.const 32)))))))

;; The host asks for the GIL, through the eval breaker, when a thread has used up its slice of fuel.
(func $fuelbox_yield (param $thread i32)
  (i32.store offset=12 (local.get $thread) (i32.and (i32.load offset=12 (local.get $thread)) (i32.const -2)))
  (call $_PyThreadState_Detach (local.get $thread))
  (drop (call $host_door_call (i32.const @YIELD) (i32.const 0) (i32.const 0) (i32.const 0))))
