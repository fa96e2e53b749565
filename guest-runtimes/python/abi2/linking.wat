;; Links the guest's other parts, and extension modules, when they are first needed.
;;
;; The word at `@modules + 4 * number` is zero until the module with that number is needed. For an extension module it
;; is then the address of its data. The host makes each instance agree with those words before that instance runs.

(func $fuelbox_link (param $number i32) (param $value i32)
  (i32.store offset=@modules (i32.shl (local.get $number) (i32.const 2)) (local.get $value))
  (drop (call $host_door_call (i32.const @LINK) (i32.const 0) (i32.const 0) (i32.const 0))))

;; The gates that `transform/link/split.rs` adds call this.
(func $fuelbox_link_part (param $number i32)
  (call $fuelbox_link (local.get $number) (i32.const 1)))

;; The handle is the slot of the module's entry function.
(func $dlopen (param $path i32) (param $flags i32) (result i32)
  (local $found i32) (local $number i32) (local $handle i32) (local $data i32)
  (local.set $found (i32.sub (global.get 0) (i32.const 16)))
  (local.set $number
    (call $host_door_call (i32.const @FIND_EXTENSION) (local.get $path) (call $strlen (local.get $path)) (local.get $found)))
  (if (i32.eqz (local.get $number)) (then (return (i32.const 0))))
  (local.set $handle (i32.load (local.get $found)))
  (if (i32.eqz (i32.load offset=@modules (i32.shl (local.get $number) (i32.const 2))))
    (then
      (i32.store (i32.const @extension_version) (i32.const 0x030e00f0))
      (local.set $data (call $calloc (i32.add (i32.load offset=4 (local.get $found)) (i32.const 255)) (i32.const 1)))
      (if (i32.eqz (local.get $data)) (then (call $fuelbox_out_of_memory)))
      (call $fuelbox_link (local.get $number) (i32.and (i32.add (local.get $data) (i32.const 255)) (i32.const -256)))))
  (local.get $handle))

(func $dlsym (param $handle i32) (param $name i32) (result i32)
  (select (i32.const 0) (local.get $handle) (call $strncmp (local.get $name) (i32.const @"PyInit") (i32.const 6))))

;; These destructors belong to parts that may not be linked, and nothing outlives the exit.
(func $__funcs_on_exit)
