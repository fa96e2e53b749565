;; The conditions that the patches in int64.toml test.

;; Whether an int64 array is being converted to intp without NPY_ARRAY_FORCECAST.
(func $fuelbox_narrows_index (param $array i32) (param $dtype i32) (param $flags i32) (result i32)
  (i32.and
    (i32.and
      (i32.eq (i32.load offset=16 (i32.load offset=28 (local.get $array))) (i32.const 9))
      (i32.eq (i32.load offset=16 (local.get $dtype)) (i32.const 7)))
    (i32.eqz (i32.and (local.get $flags) (i32.const 16)))))

;; Whether an object is the int 2**63 - 1: positive, with the three 30-bit digits 0x3fffffff, 0x3fffffff and 7.
(func $fuelbox_is_maxsize (param $object i32) (result i32)
  (if (i32.ne (i32.load offset=8 (local.get $object)) (i32.const 24)) (then (return (i32.const 0))))
  (i32.and
    (i32.eq (i32.load offset=4 (local.get $object)) (i32.const @long_type))
    (i32.and
      (i64.eq (i64.load offset=12 (local.get $object)) (i64.const 0x3fffffff3fffffff))
      (i32.eq (i32.load offset=20 (local.get $object)) (i32.const 7)))))
