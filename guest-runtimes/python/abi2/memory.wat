;; A size that 32 bits cannot hold never reaches the memory limiter. It is the same verdict all the same.

(func $fuelbox_out_of_memory
  (drop (call $host_door_call (i32.const @OUT_OF_MEMORY) (i32.const 0) (i32.const 0) (i32.const 0))))

;; The errors that a 64-bit build raises only for sizes that no machine has.
(func $fuelbox_check_size_error (param $message i32)
  (block $too_big
    (br_if $too_big (i32.eq (local.get $message) (i32.const @"repeated string is too long")))
    (br_if $too_big (i32.eq (local.get $message) (i32.const @"repeated bytes are too long")))
    (br_if $too_big (i32.eq (local.get $message) (i32.const @"byte string is too large")))
    (br_if $too_big (i32.eq (local.get $message) (i32.const @"join() result is too long for a Python string")))
    (br_if $too_big (i32.eq (local.get $message) (i32.const @"too many digits in integer")))
    (br_if $too_big (i32.eq (local.get $message) (i32.const @"Maximum allowed dimension exceeded")))
    (br_if $too_big (i32.eq (local.get $message) (i32.const @"Maximum allowed size exceeded")))
    (br_if $too_big (i32.eq (local.get $message) (i32.const @"iterator is too large")))
    (br_if $too_big (i32.eq (local.get $message)
      (i32.const @"array is too big; `arr.size * arr.dtype.itemsize` is larger than the maximum possible size.")))
    return)
  (call $fuelbox_out_of_memory))

;; PyNumber_AsSsize_t, clamping a count that is too large so that the allocation is what fails.
(func $fuelbox_clamped_count (param $number i32) (param $error i32) (result i32)
  (call $PyNumber_AsSsize_t (local.get $number) (i32.const 0)))

(func $fuelbox_matches_or_overflow (param $thread i32) (param $error i32) (result i32)
  (i32.or
    (call $_PyErr_ExceptionMatches (local.get $thread) (local.get $error))
    (call $_PyErr_ExceptionMatches (local.get $thread) (i32.load (i32.const @overflow_error)))))
