;; Parts of the C library that this build lacks or has in a reduced form. Most are written in Python, in the runner's
;; package `libc`, and these functions call them.

;; Takes the runner's tuple of callbacks, and returns a memoryview of the settings that follow it.
(func $fuelbox_set_callbacks (param $callbacks i32) (result i32)
  (i32.store (i32.const @callbacks) (call $fuelbox_new_reference (local.get $callbacks)))
  (call $fuelbox_add_shared_memory_methods)
  (call $PyMemoryView_FromMemory (i32.const @errno_table) (i32.const 16) (i32.const 0x200)))

;; Returns a writable memoryview. The argument is a bytes object with two words: an address and a length.
(func $fuelbox_view (param $words i32) (result i32)
  (local.set $words (call $PyBytes_AsString (local.get $words)))
  (if (i32.eqz (local.get $words)) (then (return (i32.const 0))))
  (call $PyMemoryView_FromMemory (i32.load (local.get $words)) (i32.load offset=4 (local.get $words)) (i32.const 0x200)))

;; Calls the callback with this number, with or without the GIL. It returns -1 if that raises.
(func $fuelbox_call_runner
  (param $number i32) (param $a i32) (param $b i32) (param $c i32) (param $d i32) (param $e i32) (result i32)
  (local $frame i32) (local $gil i32) (local $raised i32) (local $object i32) (local $result i32)
  (global.set 0 (local.tee $frame (i32.sub (global.get 0) (i32.const 32))))
  (i32.store (local.get $frame) (local.get $a))
  (i32.store offset=4 (local.get $frame) (local.get $b))
  (i32.store offset=8 (local.get $frame) (local.get $c))
  (i32.store offset=12 (local.get $frame) (local.get $d))
  (i32.store offset=16 (local.get $frame) (local.get $e))
  (i64.store offset=24 (local.get $frame) (i64.const 0x4949494949)) ;; the format "IIIII"
  (local.set $gil (call $PyGILState_Ensure))
  (local.set $raised (call $PyErr_GetRaisedException))
  (call $fuelbox_hold_events (i32.const 1))
  (local.set $object
    (call $PyObject_CallFunction (call $PyTuple_GetItem (i32.load (i32.const @callbacks)) (local.get $number))
      (i32.add (local.get $frame) (i32.const 24)) (local.get $frame)))
  (call $fuelbox_hold_events (i32.const -1))
  (if (local.get $object)
    (then
      (local.set $result (call $PyLong_AsUnsignedLongMask (local.get $object)))
      (call $fuelbox_release (local.get $object)))
    (else
      (call $PyErr_WriteUnraisable (i32.const 0))
      (local.set $result (i32.const -1))))
  (call $PyErr_SetRaisedException (local.get $raised))
  (call $PyGILState_Release (local.get $gil))
  (global.set 0 (i32.add (local.get $frame) (i32.const 32)))
  (local.get $result))

;; While the count is above zero, CPython runs no signal handler, collection or other thread. The C code that has called
;; Python does not expect them.
(func $fuelbox_hold_events (param $change i32)
  (i32.store (i32.const @events_held) (i32.add (i32.load (i32.const @events_held)) (local.get $change))))

;; Errors. C code keeps WASI's numbers, and Python sees Linux's. The runner's table has 64 bytes for each of WASI's 77:
;; Linux's number, and then its text.

(func $fuelbox_errno_entry (param $errno i32) (result i32)
  (if (i32.or (i32.eqz (i32.load (i32.const @errno_table))) (i32.ge_u (local.get $errno) (i32.const 77)))
    (then (return (i32.const 0))))
  (i32.add (i32.load (i32.const @errno_table)) (i32.shl (local.get $errno) (i32.const 6))))

(func $fuelbox_linux_errno (param $errno i32) (result i32)
  (local $entry i32)
  (local.set $entry (call $fuelbox_errno_entry (local.get $errno)))
  (select (i32.load8_u (local.get $entry)) (local.get $errno) (local.get $entry)))

;; The runner words an error about an absolute path, unless that starts with `/usr`, `/wor` or `/pac` as those of imports do.
(func $fuelbox_strerror (param $errno i32) (param $path i32) (result i32)
  (local $entry i32) (local $start i32)
  (local.set $entry (call $fuelbox_errno_entry (local.get $errno)))
  (if (i32.eqz (local.get $entry)) (then (return (call $strerror (local.get $errno)))))
  (block $plain
    (br_if $plain (i32.eqz (local.get $path)))
    (br_if $plain (i32.ne (i32.load offset=4 (local.get $path)) (i32.const @str_type)))
    (local.set $path (call $PyUnicode_AsUTF8 (local.get $path)))
    (if (i32.eqz (local.get $path)) (then (call $PyErr_Clear) (br $plain)))
    (br_if $plain (i32.ne (i32.load8_u (local.get $path)) (i32.const 0x2f)))
    (local.set $start (i32.load (local.get $path)))
    (br_if $plain (i32.eq (local.get $start) (i32.const 0x7273752f)))
    (br_if $plain (i32.eq (local.get $start) (i32.const 0x726f772f)))
    (br_if $plain (i32.eq (local.get $start) (i32.const 0x6361702f)))
    (local.set $start
      (call $fuelbox_call_runner (i32.const @DESCRIBE_PATH_ERROR)
        (i32.load8_u (local.get $entry)) (local.get $path) (i32.const 0) (i32.const 0) (i32.const 0)))
    (if (i32.ne (local.get $start) (i32.const -1)) (then (return (local.get $start)))))
  (i32.add (local.get $entry) (i32.const 1)))

;; Time.

;; Whether the C library formats this as glibc would. The format's characters have `size` bytes, and are ASCII where it
;; matters. A mask has a bit for each character from `@` on.
(func $fuelbox_is_plain_time_format (param $at i32) (param $size i32) (result i32)
  (local $character i32) (local $codes i64)
  (if (i32.load (i32.const @has_time_locale)) (then (return (i32.const 0))))
  (loop $next
    (local.set $character (i32.load8_u (local.get $at)))
    (local.set $at (i32.add (local.get $at) (local.get $size)))
    (if (i64.eqz (local.get $codes))
      (then
        (if (i32.eqz (local.get $character)) (then (return (i32.const 1))))
        (if (i32.eq (local.get $character) (i32.const 0x25))
          (then (local.set $codes (i64.const 0x7b565be03fc23de)))) ;; all but k, l, P, s and Z
        (br $next)))
    (if (i32.eq (local.get $character) (i32.const 0x2d))
      (then
        (local.set $codes (i64.and (local.get $codes) (i64.const 0x201000082300))) ;; after a dash: d, H, I, m, M and S
        (br $next)))
    (if (i32.or (i32.ne (i32.and (local.get $character) (i32.const 0xc0)) (i32.const 0x40))
                (i64.eqz (i64.and (local.get $codes) (i64.shl (i64.const 1) (i64.extend_i32_u (local.get $character))))))
      (then (return (i32.const 0))))
    (local.set $codes (i64.const 0))
    (br $next))
  unreachable)

;; The runner writes four words: whether it is summer time, the offset, the other season's offset, and the name.
(func $__secs_to_zone
  (param $seconds i64) (param $is_local i32) (param $summer i32) (param $offset i32) (param $other i32) (param $name i32)
  (local $zone i32)
  (global.set 0 (local.tee $zone (i32.sub (global.get 0) (i32.const 16))))
  (i64.store (local.get $zone) (i64.const 0))
  (i32.store offset=8 (local.get $zone) (i32.const 0))
  (i32.store offset=12 (local.get $zone) (i32.const @"UTC"))
  (if (i32.load (i32.const @has_time_zone))
    (then
      (drop (call $fuelbox_call_runner (i32.const @FIND_ZONE) (i32.wrap_i64 (local.get $seconds))
        (i32.wrap_i64 (i64.shr_u (local.get $seconds) (i64.const 32))) (local.get $is_local) (local.get $zone) (i32.const 0)))))
  (i32.store (local.get $summer) (i32.load (local.get $zone)))
  (i32.store (local.get $offset) (i32.load offset=4 (local.get $zone)))
  (if (local.get $other) (then (i32.store (local.get $other) (i32.load offset=8 (local.get $zone)))))
  (i32.store (local.get $name) (i32.load offset=12 (local.get $zone)))
  (global.set 0 (i32.add (local.get $zone) (i32.const 16))))

;; Encodings, which only libxml2 asks for. A handle of the runner's has 2 in its lowest two bits, which none of the C
;; library's has.

(func $__wrap_iconv_open (param $to i32) (param $from i32) (result i32)
  (local $handle i32)
  (local.set $handle
    (call $fuelbox_call_runner (i32.const @ICONV_OPEN) (local.get $to) (local.get $from) (i32.const 0) (i32.const 0) (i32.const 0)))
  (if (i32.ne (local.get $handle) (i32.const -1)) (then (return (local.get $handle))))
  (call $iconv_open (local.get $to) (local.get $from)))

(func $__wrap_iconv
  (param $handle i32) (param $in i32) (param $in_left i32) (param $out i32) (param $out_left i32) (result i32)
  (if (i32.ne (i32.and (local.get $handle) (i32.const 3)) (i32.const 2))
    (then
      (return (call $iconv (local.get $handle) (local.get $in) (local.get $in_left) (local.get $out) (local.get $out_left)))))
  (call $fuelbox_result
    (call $fuelbox_call_runner (i32.const @ICONV)
      (local.get $handle) (local.get $in) (local.get $in_left) (local.get $out) (local.get $out_left))
    (i32.const 0)))

(func $__wrap_iconv_close (param $handle i32) (result i32)
  (if (i32.ne (i32.and (local.get $handle) (i32.const 3)) (i32.const 2)) (then (return (call $iconv_close (local.get $handle)))))
  (call $fuelbox_call_runner (i32.const @ICONV_CLOSE) (local.get $handle) (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0)))

;; Ends a function of the C library: with `value` if `errno` is 0, and otherwise with -1.
(func $fuelbox_result (param $errno i32) (param $value i32) (result i32)
  (if (i32.eqz (local.get $errno)) (then (return (local.get $value))))
  (i32.store (i32.const @errno) (local.get $errno))
  (i32.const -1))
