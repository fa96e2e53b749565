;; The C library's memchr searches four bytes at a time, and this one sixteen. It reads aligned blocks, which cannot cross
;; the end of the memory, and ignores their bytes before `start` and after its `length`.

(func $memchr (param $start i32) (param $byte i32) (param $length i32) (result i32)
  (local $wanted v128) (local $block i32) (local $matches i32) (local $found i32)
  (if (i32.eqz (local.get $length)) (then (return (i32.const 0))))
  (local.set $wanted (i8x16.splat (local.get $byte)))
  (local.set $block (i32.and (local.get $start) (i32.const -16)))
  (local.set $matches (i32.and
    (i8x16.bitmask (i8x16.eq (v128.load (local.get $block)) (local.get $wanted)))
    (i32.shl (i32.const -1) (i32.and (local.get $start) (i32.const 15)))))
  (if (i32.eqz (local.get $matches))
    (then
      (loop $blocks
        (local.set $block (i32.add (local.get $block) (i32.const 16)))
        (if (i32.ge_u (i32.sub (local.get $block) (local.get $start)) (local.get $length)) (then (return (i32.const 0))))
        (local.set $matches (i8x16.bitmask (i8x16.eq (v128.load (local.get $block)) (local.get $wanted))))
        (br_if $blocks (i32.eqz (local.get $matches))))))
  (local.set $found (i32.add (local.get $block) (i32.ctz (local.get $matches))))
  (select (local.get $found) (i32.const 0) (i32.lt_u (i32.sub (local.get $found) (local.get $start)) (local.get $length))))
