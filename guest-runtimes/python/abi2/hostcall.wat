;; How the host enters the guest, and how the guest speaks to the host.
;;
;; $host_door_call is the guest's own name for the import `host.call`, which `protocol.rs` describes.

;; Calls a Python function on the main thread's stack, the top 4 MiB of the stack area. Returns 0 if it raised.
(func $fuelbox_enter (export "fuelbox_enter") (param $function i32) (result i32)
  (global.set 0 (i32.const 0x1000000))
  (i32.store (i32.const @stack_low) (i32.const 0xc00000))
  (i32.store (i32.const @stack_size) (i32.const 0x400000))
  (call $_Py_InitializeRecursionLimits (i32.load (i32.const @current_thread_state)))
  (call $PyObject_CallNoArgs (local.get $function)))

;; `_host.call((kind, buffer)) -> bytearray`. The original has the host call back into the guest to allocate.
;; A negative kind is not a message, but calls a function in `adapters.wat` or `libc.wat` with the second item.
(func $host_call (param $module i32) (param $pair i32) (result i32)
  (local $kind i32) (local $data i32) (local $view i32) (local $length i32) (local $reply i32)
  (local.set $data (call $PyTuple_GetItem (local.get $pair) (i32.const 1)))
  (if (i32.eqz (local.get $data)) (then (return (i32.const 0))))
  (local.set $kind (call $PyLong_AsLong (call $PyTuple_GetItem (local.get $pair) (i32.const 0))))
  (if (i32.eq (local.get $kind) (i32.const -2)) (then (return (call $fuelbox_call_guarded (local.get $data)))))
  (if (i32.eq (local.get $kind) (i32.const -3)) (then (return (call $fuelbox_decode_strings (local.get $data)))))
  (if (i32.eq (local.get $kind) (i32.const -4)) (then (return (call $fuelbox_view (local.get $data)))))
  (if (i32.eq (local.get $kind) (i32.const -5)) (then (return (call $fuelbox_set_callbacks (local.get $data)))))
  (if (i32.lt_s (local.get $kind) (i32.const 0)) (then (return (call $fuelbox_bad_argument))))
  (global.set 0 (local.tee $view (i32.sub (global.get 0) (i32.const 48))))
  (if (i32.eqz (call $PyObject_GetBuffer (local.get $data) (local.get $view) (i32.const 0)))
    (then
      (local.set $length
        (call $host_door_call (i32.const @SEND) (local.get $kind)
          (i32.load (local.get $view)) (i32.load offset=8 (local.get $view))))
      (local.set $reply (call $PyByteArray_FromStringAndSize (i32.const 0) (local.get $length)))
      (if (i32.and (i32.ne (local.get $reply) (i32.const 0)) (i32.ne (local.get $length) (i32.const 0)))
        (then
          (drop (call $host_door_call (i32.const @TAKE_REPLY) (call $PyByteArray_AsString (local.get $reply))
            (i32.const 0) (i32.const 0)))))
      (call $PyBuffer_Release (local.get $view))))
  (global.set 0 (i32.add (local.get $view) (i32.const 48)))
  (local.get $reply))

(func $fuelbox_bad_argument (result i32)
  (drop (call $PyErr_BadArgument))
  (i32.const 0))

;; The two allocators, for using up an image's free heap.
(func $fuelbox_malloc (export "fuelbox_malloc") (param $size i32) (result i32)
  (call $malloc (local.get $size)))
(func $fuelbox_object_malloc (export "fuelbox_object_malloc") (param $size i32) (result i32)
  (call $PyObject_Malloc (local.get $size)))
(func $fuelbox_free (export "fuelbox_free") (param $address i32) (result i32)
  (call $free (local.get $address))
  (i32.const 0))
