;; Hot loops of numpy that the host does. `guests/python/kernels.rs` is the other end.

;; OpenBLAS's inner product of two packed blocks. Returns 0 if it is left to the guest.
(func $fuelbox_multiply (param $m i32) (param $n i32) (param $k i32) (param $alpha f64) (param $a i32) (param $b i32) (param $c i32) (param $stride i32) (result i32)
  (local $block i32)
  (if (i32.or (i32.lt_s (local.get $m) (i32.const 8))
        (i32.or (i32.lt_s (local.get $n) (i32.const 4)) (i32.lt_s (local.get $k) (i32.const 8))))
    (then (return (i32.const 0))))
  (local.set $block (i32.sub (global.get 0) (i32.const 48)))
  (i32.store offset=0 (local.get $block) (local.get $m))
  (i32.store offset=4 (local.get $block) (local.get $n))
  (i32.store offset=8 (local.get $block) (local.get $k))
  (i32.store offset=12 (local.get $block) (local.get $a))
  (i32.store offset=16 (local.get $block) (local.get $b))
  (i32.store offset=20 (local.get $block) (local.get $c))
  (i32.store offset=24 (local.get $block) (local.get $stride))
  (call $host_door_call (i32.const @MULTIPLY) (local.get $block) (i32.wrap_i64 (i64.reinterpret_f64 (local.get $alpha)))
    (i32.wrap_i64 (i64.shr_u (i64.reinterpret_f64 (local.get $alpha)) (i64.const 32)))))

;; Whether a piece of numpy's quicksort, with `last` as its last index, is ready for the insertion sort that ends it:
;; because it is short, or because the host has sorted it.
(func $fuelbox_sorted (param $start i32) (param $last i32) (param $floats i32) (result i32)
  (if (i32.lt_s (local.get $last) (i32.const 128)) (then (return (i32.lt_s (local.get $last) (i32.const 16)))))
  (call $host_door_call (i32.const @SORT) (local.get $start) (i32.add (local.get $last) (i32.const 1)) (local.get $floats)))
