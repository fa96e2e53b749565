;; Adds as PyNumber_Add does, for a caller that gives up `total` afterwards. If nothing else refers to it, and only its two
;; lowest digits change, it is changed in place.
;;
;; The word at offset 8 of an integer is eight times its number of 30-bit digits, plus 2 if it is negative or 1 if it is zero.
(func $fuelbox_add_to_total (param $total i32) (param $item i32) (result i32)
  (local $total_tag i32) (local $item_tag i32) (local $change i64) (local $low i64)
  (block $usual
    (br_if $usual (i32.ne (i32.load offset=4 (local.get $total)) (i32.const @long_type)))
    (br_if $usual (i32.ne (i32.load offset=4 (local.get $item)) (i32.const @long_type)))
    (br_if $usual (i32.ne (i32.load (local.get $total)) (i32.const 1)))
    (br_if $usual (i32.lt_u (local.tee $total_tag (i32.load offset=8 (local.get $total))) (i32.const 16)))
    (br_if $usual (i32.ge_u (local.tee $item_tag (i32.load offset=8 (local.get $item))) (i32.const 24)))

    (local.set $change
      (if (result i64) (i32.ge_u (local.get $item_tag) (i32.const 16))
        (then (call $fuelbox_low_digits (local.get $item)))
        (else (select (i64.load32_u offset=12 (local.get $item)) (i64.const 0) (i32.ge_u (local.get $item_tag) (i32.const 8))))))
    (if (i32.and (i32.xor (local.get $total_tag) (local.get $item_tag)) (i32.const 2))
      (then (local.set $change (i64.sub (i64.const 0) (local.get $change)))))
    (local.set $low (i64.add (call $fuelbox_low_digits (local.get $total)) (local.get $change)))
    ;; Outside this range there is a carry or a borrow, or the total may need fewer digits.
    (br_if $usual (i64.lt_s (local.get $low) (i64.const 0x40000000)))
    (br_if $usual (i64.ge_s (local.get $low) (i64.const 0x1000000000000000)))

    (i64.store32 offset=12 (local.get $total) (i64.and (local.get $low) (i64.const 0x3fffffff)))
    (i64.store32 offset=16 (local.get $total) (i64.shr_u (local.get $low) (i64.const 30)))
    (i32.store (local.get $total) (i32.const 2))
    (return (local.get $total)))
  (call $PyNumber_Add (local.get $total) (local.get $item)))

(func $fuelbox_low_digits (param $integer i32) (result i64)
  (i64.or
    (i64.load32_u offset=12 (local.get $integer))
    (i64.shl (i64.load32_u offset=16 (local.get $integer)) (i64.const 30))))
