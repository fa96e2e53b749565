;; SQLite's locks, and the shared memory that its write-ahead log needs. The runner's `libc/sqlite_files.py` has them.
;; As it is built, SQLite lets only one connection at a time use a file, and cannot open one that is in WAL mode.

;; Raises the methods of its files to version 2. `linking/parts.toml` puts the four new ones into the table.
(func $fuelbox_add_shared_memory_methods
  (i32.store (i32.const @sqlite_file_methods) (i32.const 2))
  (i32.store offset=52 (i32.const @sqlite_file_methods) (i32.add (i32.const @own_slots) (i32.const 0)))
  (i32.store offset=56 (i32.const @sqlite_file_methods) (i32.add (i32.const @own_slots) (i32.const 1)))
  (i32.store offset=60 (i32.const @sqlite_file_methods) (i32.add (i32.const @own_slots) (i32.const 2)))
  (i32.store offset=64 (i32.const @sqlite_file_methods) (i32.add (i32.const @own_slots) (i32.const 3))))

(func $dotlockLock (param i32 i32) (result i32)
  (call $fuelbox_call_runner (i32.const @LOCK_DATABASE) (local.get 0) (local.get 1) (i32.const 0) (i32.const 0) (i32.const 0)))

(func $dotlockUnlock (param i32 i32) (result i32)
  (call $fuelbox_call_runner (i32.const @UNLOCK_DATABASE) (local.get 0) (local.get 1) (i32.const 0) (i32.const 0) (i32.const 0)))

(func $dotlockCheckReservedLock (param i32 i32) (result i32)
  (call $fuelbox_call_runner (i32.const @IS_DATABASE_RESERVED) (local.get 0) (local.get 1) (i32.const 0) (i32.const 0) (i32.const 0)))

(func $fuelbox_map_shared_memory (param i32 i32 i32 i32 i32) (result i32)
  (call $fuelbox_call_runner (i32.const @MAP_SHARED_MEMORY) (local.get 0) (local.get 1) (local.get 2) (local.get 3) (local.get 4)))

(func $fuelbox_lock_shared_memory (param i32 i32 i32 i32) (result i32)
  (call $fuelbox_call_runner (i32.const @LOCK_SHARED_MEMORY) (local.get 0) (local.get 1) (local.get 2) (local.get 3) (i32.const 0)))

(func $fuelbox_shared_memory_barrier (param i32))

(func $fuelbox_unmap_shared_memory (param i32 i32) (result i32)
  (call $fuelbox_call_runner (i32.const @UNMAP_SHARED_MEMORY) (local.get 0) (local.get 1) (i32.const 0) (i32.const 0) (i32.const 0)))
