;; `transform/prepare.rs` puts a call to this function before each `throw`, and `vm/exceptions.rs` says why.

(func $fuelbox_before_throw
  (drop (call $host_door_call (i32.const @THROW) (i32.const 0) (i32.const 0) (i32.const 0))))
