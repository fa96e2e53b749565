;; Finds a top-level variable by its name while a program is compiled. QuickJS searches them all, for each one.
;;
;; The index maps an atom to the position of its first entry. It is never cleared: a position counts only if the entry
;; there has that name. `names.toml` makes each of QuickJS's searches start where it would end.

;; The first of `count` entries that has this name, or else the last. `names` is the first entry's name.
(func $fuelbox_find_name (param $names i32) (param $stride i32) (param $count i32) (param $name i32) (result i32)
  (local $at i32) (local $atom i32) (local $slot i32)
  (if (i32.lt_u (local.get $count) (i32.const 32))
    (then
      (loop $next
        (if (i32.and (i32.lt_u (i32.add (local.get $at) (i32.const 1)) (local.get $count))
              (i32.ne (i32.load (i32.add (local.get $names) (i32.mul (local.get $at) (local.get $stride)))) (local.get $name)))
          (then (local.set $at (i32.add (local.get $at) (i32.const 1))) (br $next))))
      (return (local.get $at))))
  (if (i32.eq (local.get $stride) (i32.load (i32.const @indexed_stride)))
    (then (local.set $at (i32.load (i32.const @indexed_count)))))
  (loop $next
    (if (i32.lt_u (local.get $at) (local.get $count))
      (then
        (local.set $atom (i32.load (i32.add (local.get $names) (i32.mul (local.get $at) (local.get $stride)))))
        (local.set $slot (call $fuelbox_index_slot (local.get $atom)))
        (if (i32.eqz (call $fuelbox_is_entry (local.get $names) (local.get $stride) (local.get $at)
              (i32.load (local.get $slot)) (local.get $atom)))
          (then (i32.store (local.get $slot) (local.get $at))))
        (local.set $at (i32.add (local.get $at) (i32.const 1)))
        (br $next))))
  (i32.store (i32.const @indexed_stride) (local.get $stride))
  (i32.store (i32.const @indexed_count) (local.get $count))
  (local.set $at (i32.load (call $fuelbox_index_slot (local.get $name))))
  (select (local.get $at) (i32.sub (local.get $count) (i32.const 1))
    (call $fuelbox_is_entry (local.get $names) (local.get $stride) (local.get $count) (local.get $at) (local.get $name))))

;; Whether the entry at this position is one of the first `count`, and has this name.
(func $fuelbox_is_entry (param $names i32) (param $stride i32) (param $count i32) (param $at i32) (param $name i32) (result i32)
  (if (i32.ge_u (local.get $at) (local.get $count)) (then (return (i32.const 0))))
  (i32.eq (i32.load (i32.add (local.get $names) (i32.mul (local.get $at) (local.get $stride)))) (local.get $name)))

;; The address of an atom's word in the index, which grows to hold it.
(func $fuelbox_index_slot (param $atom i32) (result i32)
  (if (i32.ge_u (local.get $atom) (i32.load (i32.const @name_index_size)))
    (then
      (i32.store (i32.const @name_index_size) (i32.shl (i32.add (local.get $atom) (i32.const 1)) (i32.const 1)))
      (i32.store (i32.const @name_index)
        (call $realloc (i32.load (i32.const @name_index)) (i32.shl (i32.load (i32.const @name_index_size)) (i32.const 2))))
      (if (i32.eqz (i32.load (i32.const @name_index))) (then (unreachable)))))
  (i32.add (i32.load (i32.const @name_index)) (i32.shl (local.get $atom) (i32.const 2))))

;; The one entry of a function's `global_vars` that a search for this name has to look at. There must be at least one.
(func $fuelbox_global_entry (param $function i32) (param $name i32) (result i32)
  (i32.add (i32.load offset=236 (local.get $function))
    (i32.shl
      (call $fuelbox_find_name (i32.add (i32.load offset=236 (local.get $function)) (i32.const 12)) (i32.const 16)
        (i32.load offset=228 (local.get $function)) (local.get $name))
      (i32.const 4))))

;; Where a search of a function's `closure_var` for this name can start. A module's has all of its variables.
(func $fuelbox_closure_start (param $function i32) (param $name i32) (result i32)
  (if (i32.ne (i32.load offset=32 (local.get $function)) (i32.const 1)) (then (return (i32.const 0))))
  (call $fuelbox_find_name (i32.add (i32.load offset=304 (local.get $function)) (i32.const 4)) (i32.const 8)
    (i32.load offset=296 (local.get $function)) (local.get $name)))
