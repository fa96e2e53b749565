;; Hashes as on a 64-bit build, so that `hash()` gives the same numbers and a set iterates in the same order.
;;
;; An object has a *wide* hash of 64 bits, which is what Python code sees. C code has only 32 bits for one. A `tp_hash`
;; returns the *narrow* hash, which is the wide one if that fits and is otherwise folded from it. A set keeps the low bits
;; of the wide hash, and computes the rest again in the rare case that it needs them. -1 is an error in all three.

;; Returns the narrow hash, and leaves the wide one for $fuelbox_widen.
(func $fuelbox_narrow (param $wide i64) (result i32)
  (local $narrow i32) (local $high i32)
  (local.set $narrow (i32.wrap_i64 (local.get $wide)))
  (if (i64.ne (i64.extend_i32_s (local.get $narrow)) (local.get $wide))
    (then
      (local.set $high (i32.mul (i32.wrap_i64 (i64.shr_u (local.get $wide) (i64.const 32))) (i32.const 0x9e3779b1)))
      (local.set $narrow
        (i32.add (local.get $narrow) (i32.xor (local.get $high) (i32.shr_u (local.get $high) (i32.const 16)))))
      (if (i32.eq (local.get $narrow) (i32.const -1)) (then (local.set $narrow (i32.const -2))))
      (i64.store (i32.const @wide_hash) (local.get $wide))
      (i32.store (i32.const @narrow_hash) (local.get $narrow))
      (return (local.get $narrow))))
  (select (i32.const -2) (local.get $narrow) (i32.eq (local.get $narrow) (i32.const -1))))

;; A `tp_hash` that caches its result calls this, so that its first call widens to the same number as its later ones.
(func $fuelbox_forget_wide
  (i32.store (i32.const @narrow_hash) (i32.const -1))
  (i64.store (i32.const @wide_hash) (i64.const -1)))

;; Calls a `tp_hash`, and returns the wide hash. That works through types which pass on a number's hash, such as numpy's.
(func $fuelbox_widen (param $object i32) (param $function i32) (result i64)
  (local $narrow i32)
  (if (i32.eq (local.get $function) (i32.load offset=60 (i32.const @tuple_type)))
    (then (return (call $fuelbox_wide_tuple_hash (local.get $object)))))
  (call $fuelbox_forget_wide)
  (local.set $narrow
    (if (result i32) (local.get $function)
      (then (call_indirect (type 0) (local.get $object) (local.get $function)))
      (else (call $PyObject_Hash (local.get $object)))))
  (select (i64.load (i32.const @wide_hash)) (i64.extend_i32_s (local.get $narrow))
    (i32.eq (local.get $narrow) (i32.load (i32.const @narrow_hash)))))

(func $fuelbox_wide_hash (param $object i32) (result i64)
  (call $fuelbox_widen (local.get $object) (i32.load offset=60 (i32.load offset=4 (local.get $object)))))

;; `hash(object)`, or with a function, `object.__hash__()`.
(func $fuelbox_hash_object (param $wide i64) (result i32)
  (if (i64.eq (local.get $wide) (i64.const -1)) (then (return (i32.const 0))))
  (call $PyLong_FromLongLong (local.get $wide)))

(func $builtin_hash (param $module i32) (param $object i32) (result i32)
  (call $fuelbox_hash_object (call $fuelbox_wide_hash (local.get $object))))

;; Takes what a `__hash__` in Python has returned.
(func $fuelbox_hash_from_int (param $number i32) (result i32)
  (local $overflow i32) (local $wide i64)
  (global.set 0 (local.tee $overflow (i32.sub (global.get 0) (i32.const 16))))
  (local.set $wide (call $PyLong_AsLongLongAndOverflow (local.get $number) (local.get $overflow)))
  (global.set 0 (i32.add (local.get $overflow) (i32.const 16)))
  (if (i32.load (local.get $overflow)) (then (return (call $long_hash (local.get $number)))))
  (call $fuelbox_narrow (local.get $wide)))

;; Numbers are taken modulo 2**61 - 1, where multiplying by a power of two is a rotation of 61 bits.

;; An integer has a tag, with its count of digits above three bits and 1 - sign in the lowest two, and then digits of 30 bits.
(func $long_hash (param $number i32) (result i32)
  (local $tag i32) (local $sign i32) (local $digit i32) (local $sum i64)
  (local.set $tag (i32.load offset=8 (local.get $number)))
  (local.set $sign (i32.sub (i32.const 1) (i32.and (local.get $tag) (i32.const 3))))
  (if (i32.lt_u (local.get $tag) (i32.const 16))
    (then
      (local.set $digit (i32.mul (i32.load offset=12 (local.get $number)) (local.get $sign)))
      (return (select (i32.const -2) (local.get $digit) (i32.eq (local.get $digit) (i32.const -1))))))
  (local.set $digit (i32.add (local.get $number) (i32.shl (i32.shr_u (local.get $tag) (i32.const 3)) (i32.const 2))))
  (loop $next
    (local.set $sum
      (i64.add (i64.load32_u offset=8 (local.get $digit))
        (i64.or (i64.and (i64.shl (local.get $sum) (i64.const 30)) (i64.const 0x1fffffffffffffff))
                (i64.shr_u (local.get $sum) (i64.const 31)))))
    (local.set $sum
      (select (i64.sub (local.get $sum) (i64.const 0x1fffffffffffffff)) (local.get $sum)
        (i64.ge_u (local.get $sum) (i64.const 0x1fffffffffffffff))))
    (br_if $next (i32.ne (local.tee $digit (i32.sub (local.get $digit) (i32.const 4))) (local.get $number))))
  (call $fuelbox_narrow (i64.mul (local.get $sum) (i64.extend_i32_s (local.get $sign)))))

(func $_Py_HashDouble (param $object i32) (param $value f64) (result i32)
  (local $bits i64) (local $exponent i64) (local $hash i64)
  (if (f64.ne (local.get $value) (local.get $value)) (then (return (call $PyObject_GenericHash (local.get $object)))))
  (local.set $bits (i64.reinterpret_f64 (f64.abs (local.get $value))))
  (local.set $exponent (i64.shr_u (local.get $bits) (i64.const 52)))
  ;; The value is the mantissa times 2**(exponent - 1075), and 1075 is 38 modulo 61. A subnormal has the exponent 1.
  (local.set $exponent (select (i64.const 1) (local.get $exponent) (i64.eqz (local.get $exponent))))
  (local.set $hash (i64.sub (local.get $bits) (i64.shl (i64.sub (local.get $exponent) (i64.const 1)) (i64.const 52))))
  (local.set $bits (i64.rem_u (i64.add (local.get $exponent) (i64.const 23)) (i64.const 61)))
  (local.set $hash
    (i64.or (i64.and (i64.shl (local.get $hash) (local.get $bits)) (i64.const 0x1fffffffffffffff))
            (i64.shr_u (local.get $hash) (i64.sub (i64.const 61) (local.get $bits)))))
  (if (i64.eq (local.get $exponent) (i64.const 2047)) (then (local.set $hash (i64.const 314159))))
  (call $fuelbox_narrow
    (select (i64.sub (i64.const 0) (local.get $hash)) (local.get $hash) (f64.lt (local.get $value) (f64.const 0)))))

(func $none_hash (param i32) (result i32)
  (call $fuelbox_narrow (i64.const 0xfca86420)))

;; The rounds of xxHash64. Small integers and strings that know their hashes are common enough to be done in place.
(func $fuelbox_wide_tuple_hash (param $tuple i32) (result i64)
  (local $at i32) (local $end i32) (local $item i32) (local $lane i64) (local $sum i64)
  (local.set $sum (i64.const 2870177450012600261))
  (local.set $at (local.get $tuple))
  (local.set $end (i32.add (local.get $tuple) (i32.shl (i32.load offset=8 (local.get $tuple)) (i32.const 2))))
  (if (i32.ne (local.get $at) (local.get $end))
    (then
      (loop $next
        (local.set $item (i32.load offset=16 (local.get $at)))
        (block $hashed
          (local.set $lane (i64.load32_s offset=12 (local.get $item)))
          (if (i32.eq (i32.load offset=4 (local.get $item)) (i32.const @long_type))
            (then (br_if $hashed (i32.eq (i32.and (i32.load offset=8 (local.get $item)) (i32.const -14)) (i32.const 0)))))
          (if (i32.eq (i32.load offset=4 (local.get $item)) (i32.const @str_type))
            (then (br_if $hashed (i64.ne (local.get $lane) (i64.const -1)))))
          (local.set $lane (call $fuelbox_wide_hash (local.get $item)))
          (if (i64.eq (local.get $lane) (i64.const -1)) (then (return (i64.const -1)))))
        (local.set $sum
          (i64.mul (i64.const 11400714785074694791)
            (i64.rotl (i64.add (local.get $sum) (i64.mul (local.get $lane) (i64.const 14029467366897019727))) (i64.const 31))))
        (br_if $next (i32.ne (local.tee $at (i32.add (local.get $at) (i32.const 4))) (local.get $end))))))
  (local.set $sum
    (i64.add (local.get $sum) (i64.xor (i64.load32_u offset=8 (local.get $tuple)) (i64.const 2870177450013471926))))
  (select (i64.const 1546275796) (local.get $sum) (i64.eq (local.get $sum) (i64.const -1))))

(func $tuple_hash (param $tuple i32) (result i32)
  (local $wide i64)
  (if (i32.eq (i32.load offset=12 (local.get $tuple)) (i32.const -1))
    (then
      (local.set $wide (call $fuelbox_wide_tuple_hash (local.get $tuple)))
      (if (i64.eq (local.get $wide) (i64.const -1)) (then (return (i32.const -1))))
      (i32.store offset=12 (local.get $tuple) (call $fuelbox_narrow (local.get $wide)))
      (call $fuelbox_forget_wide)))
  (i32.load offset=12 (local.get $tuple)))

;; The hash that a set keeps for a key. Its top bit is not used to find a slot, so it is cleared to avoid -1.
(func $fuelbox_set_hash (param $key i32) (result i32)
  (local $wide i64)
  (if (i32.eq (i32.load offset=4 (local.get $key)) (i32.const @long_type))
    (then
      (if (i32.eqz (i32.and (i32.load offset=8 (local.get $key)) (i32.const -14)))
        (then (return (i32.load offset=12 (local.get $key)))))))
  (local.set $wide (call $fuelbox_wide_hash (local.get $key)))
  (if (i64.eq (local.get $wide) (i64.const -1)) (then (return (i32.const -1))))
  (call $fuelbox_low_bits (local.get $wide)))

(func $fuelbox_low_bits (param $wide i64) (result i32)
  (select (i32.const 0x7fffffff) (i32.wrap_i64 (local.get $wide)) (i32.eq (i32.wrap_i64 (local.get $wide)) (i32.const -1))))

;; The wide hash of a key that has been hashed before, for code that cannot be interrupted.
(func $fuelbox_rehash (param $key i32) (result i64)
  (local $wide i64)
  (call $fuelbox_hold_events (i32.const 1))
  (local.set $wide (call $fuelbox_wide_hash (local.get $key)))
  (call $fuelbox_hold_events (i32.const -1))
  (local.get $wide))

;; What a set adds to its index after a collision: the wide hash, without as many bits as `shift` says.
(func $fuelbox_perturbation (param $shift i32) (param $key i32) (param $hash i32) (param $mask i32) (result i32)
  (if (i32.lt_u (local.get $shift) (i32.clz (local.get $mask)))
    (then (return (i32.shr_u (local.get $hash) (local.get $shift)))))
  (if (i32.ge_u (local.get $shift) (i32.const 64)) (then (return (i32.const 0))))
  (i32.wrap_i64 (i64.shr_u (call $fuelbox_rehash (local.get $key)) (i64.extend_i32_u (local.get $shift)))))

;; A frozenset has room only for the low bits of its wide hash, so those stand for all of it.
(func $fuelbox_frozenset_hash (param $set i32) (result i32)
  (local $entry i32) (local $left i32) (local $item i64) (local $hash i64)
  (local.set $entry (i32.load offset=20 (local.get $set)))
  (local.set $left (i32.load offset=16 (local.get $set)))
  (loop $next
    (if (i32.and (i32.ne (i32.load (local.get $entry)) (i32.const 0)) (i32.ne (i32.load offset=4 (local.get $entry)) (i32.const -1)))
      (then
        (local.set $item (call $fuelbox_rehash (i32.load (local.get $entry))))
        (local.set $hash
          (i64.xor (local.get $hash)
            (i64.mul (i64.const 3644798167)
              (i64.xor (i64.xor (local.get $item) (i64.const 89869747)) (i64.shl (local.get $item) (i64.const 16))))))))
    (local.set $entry (i32.add (local.get $entry) (i32.const 8)))
    (br_if $next (i32.ge_s (local.tee $left (i32.sub (local.get $left) (i32.const 1))) (i32.const 0))))
  (call $fuelbox_forget_wide)
  (local.set $hash
    (i64.xor (local.get $hash)
      (i64.mul (i64.add (i64.load32_u offset=12 (local.get $set)) (i64.const 1)) (i64.const 1927868237))))
  (local.set $hash
    (i64.xor (local.get $hash) (i64.xor (i64.shr_u (local.get $hash) (i64.const 11)) (i64.shr_u (local.get $hash) (i64.const 25)))))
  (call $fuelbox_low_bits (i64.add (i64.mul (local.get $hash) (i64.const 69069)) (i64.const 907133923))))

(func $frozenset_hash (param $set i32) (result i32)
  (if (i32.eq (i32.load offset=24 (local.get $set)) (i32.const -1))
    (then (i32.store offset=24 (local.get $set) (call $fuelbox_frozenset_hash (local.get $set)))))
  (i32.load offset=24 (local.get $set)))

;; Sets and dicts no longer keep the same hash for a key, so these compute it again where one takes a key from the other.

(func $fuelbox_next_key_for_set
  (param $dict i32) (param $position i32) (param $key i32) (param $value i32) (param $hash i32) (result i32)
  (if (i32.eqz (call $_PyDict_Next (local.get $dict) (local.get $position) (local.get $key) (local.get $value) (local.get $hash)))
    (then (return (i32.const 0))))
  (i32.store (local.get $hash) (call $fuelbox_low_bits (call $fuelbox_rehash (i32.load (local.get $key)))))
  (i32.const 1))

(func $fuelbox_next_key_for_dict (param $set i32) (param $position i32) (param $key i32) (param $hash i32) (result i32)
  (if (i32.eqz (call $_PySet_NextEntryRef (local.get $set) (local.get $position) (local.get $key) (local.get $hash)))
    (then (return (i32.const 0))))
  (i32.store (local.get $hash) (call $fuelbox_narrow (call $fuelbox_rehash (i32.load (local.get $key)))))
  (i32.const 1))
