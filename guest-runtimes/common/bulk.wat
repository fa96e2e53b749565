;; Stand-ins for memory.copy and memory.fill of a length that is not known in advance.
;;
;; Nothing interrupts one such instruction, and one of 2 GB takes most of a second, so long ones go in pieces of
;; 128 kB. Short ones, by far the most common, are done here without a call into the host's library.

(func $fuelbox_copy (param $to i32) (param $from i32) (param $n i32)
  (local $last i32)
  (if (i32.le_u (local.get $n) (i32.const 32))
    (then
      ;; Both loads come before both stores, since the ranges may overlap.
      (if (i32.lt_u (local.get $n) (i32.const 4))
        (then
          (if (i32.eqz (local.get $n)) (then (return)))
          (local.set $last (i32.sub (local.get $n) (i32.const 1)))
          (local.set $n (i32.shr_u (local.get $n) (i32.const 1)))
          local.get $to (i32.load8_u (local.get $from))
          (i32.add (local.get $to) (local.get $n)) (i32.load8_u (i32.add (local.get $from) (local.get $n)))
          (i32.add (local.get $to) (local.get $last)) (i32.load8_u (i32.add (local.get $from) (local.get $last)))
          i32.store8 i32.store8 i32.store8 return))
      (if (i32.lt_u (local.get $n) (i32.const 8))
        (then
          (local.set $last (i32.sub (local.get $n) (i32.const 4)))
          local.get $to (i32.load (local.get $from))
          (i32.add (local.get $to) (local.get $last)) (i32.load (i32.add (local.get $from) (local.get $last)))
          i32.store i32.store return))
      (if (i32.lt_u (local.get $n) (i32.const 16))
        (then
          (local.set $last (i32.sub (local.get $n) (i32.const 8)))
          local.get $to (i64.load (local.get $from))
          (i32.add (local.get $to) (local.get $last)) (i64.load (i32.add (local.get $from) (local.get $last)))
          i64.store i64.store return))
      (local.set $last (i32.sub (local.get $n) (i32.const 16)))
      local.get $to (v128.load (local.get $from))
      (i32.add (local.get $to) (local.get $last)) (v128.load (i32.add (local.get $from) (local.get $last)))
      v128.store v128.store return))
  (block $rest
    (loop $pieces
      (br_if $rest (i32.le_u (local.get $n) (i32.const 0x20000)))
      (local.set $n (i32.sub (local.get $n) (i32.const 0x20000)))
      (if (i32.gt_u (local.get $to) (local.get $from))
        (then
          (memory.copy (i32.add (local.get $to) (local.get $n)) (i32.add (local.get $from) (local.get $n))
            (i32.const 0x20000)))
        (else
          (memory.copy (local.get $to) (local.get $from) (i32.const 0x20000))
          (local.set $to (i32.add (local.get $to) (i32.const 0x20000)))
          (local.set $from (i32.add (local.get $from) (i32.const 0x20000)))))
      (br $pieces)))
  (memory.copy (local.get $to) (local.get $from) (local.get $n)))

(func $fuelbox_fill (param $to i32) (param $byte i32) (param $n i32)
  (block $rest
    (loop $pieces
      (br_if $rest (i32.le_u (local.get $n) (i32.const 0x20000)))
      (memory.fill (local.get $to) (local.get $byte) (i32.const 0x20000))
      (local.set $to (i32.add (local.get $to) (i32.const 0x20000)))
      (local.set $n (i32.sub (local.get $n) (i32.const 0x20000)))
      (br $pieces)))
  (memory.fill (local.get $to) (local.get $byte) (local.get $n)))
