;; What extension modules import and the guest lacks, or has in another form. They are built by Emscripten for
;; CPython 3.14, and this guest is CPython 3.15 on WASI. An import of NAME gets $compat_NAME.

;; CPython's functions that nothing in the guest uses, and so were left out.

(func $compat_Py_TYPE (param $object i32) (result i32)
  (i32.load offset=4 (local.get $object)))

(func $compat_PyLong_FromInt32 (param $value i32) (result i32)
  (call $PyLong_FromLong (local.get $value)))

;; Bit 5 of the state says that the characters follow the header, and bit 6 that it is the shorter one, of ASCII.
(func $compat_PyUnicode_DATA (param $text i32) (result i32)
  (if (i32.eqz (i32.and (i32.load offset=16 (local.get $text)) (i32.const 32)))
    (then (return (i32.load offset=28 (local.get $text)))))
  (i32.add (local.get $text)
    (select (i32.const 20) (i32.const 28) (i32.and (i32.load offset=16 (local.get $text)) (i32.const 64)))))

(func $compat_PyUnicode_RSplit (param $text i32) (param $separator i32) (param $most i32) (result i32)
  (call $rsplit (local.get $text) (local.get $separator) (local.get $most)))

;; Sets Py_TPFLAGS_IMMUTABLETYPE.
(func $compat_PyType_Freeze (param $type i32) (result i32)
  (i32.store offset=84 (local.get $type) (i32.or (i32.load offset=84 (local.get $type)) (i32.const 0x100)))
  (call $PyType_Modified (local.get $type))
  (i32.const 0))

(func $compat_PyType_GetDict (param $type i32) (result i32)
  (call $fuelbox_new_reference (call $_PyType_GetDict (local.get $type))))

(func $compat_PyByteArray_FromObject (param $object i32) (result i32)
  (call $PyObject_CallOneArg (i32.const @bytearray_type) (local.get $object)))

;; For reading, in C's order. The buffer is at offset 28 of a memoryview.
(func $compat_PyMemoryView_GetContiguous (param $object i32) (param $access i32) (param $order i32) (result i32)
  (local $view i32) (local $copy i32)
  (local.set $view (call $PyMemoryView_FromObject (local.get $object)))
  (if (i32.eqz (local.get $view)) (then (return (i32.const 0))))
  (if (call $PyBuffer_IsContiguous (i32.add (local.get $view) (i32.const 28)) (local.get $order))
    (then (return (local.get $view))))
  (local.set $copy (call $PyBytes_FromObject (local.get $view)))
  (call $fuelbox_release (local.get $view))
  (if (i32.eqz (local.get $copy)) (then (return (i32.const 0))))
  (local.set $view (call $PyMemoryView_FromObject (local.get $copy)))
  (call $fuelbox_release (local.get $copy))
  (local.get $view))

;; Puts the module into the interpreter's list, at the index in its definition. The list exists by now.
(func $compat_PyState_AddModule (param $module i32) (param $definition i32) (result i32)
  (local $list i32) (local $index i32)
  (local.set $list (i32.load offset=3852 (call $PyInterpreterState_Get)))
  (local.set $index (i32.load offset=12 (local.get $definition)))
  (loop $lengthen
    (if (i32.le_s (i32.load offset=8 (local.get $list)) (local.get $index))
      (then
        (if (call $PyList_Append (local.get $list) (i32.const @none)) (then (return (i32.const -1))))
        (br $lengthen))))
  (call $PyList_SetItem (local.get $list) (local.get $index) (call $fuelbox_new_reference (local.get $module))))

;; An object whose count is 2**30 or more is immortal.
(func $fuelbox_new_reference (param $object i32) (result i32)
  (if (i32.lt_u (i32.load (local.get $object)) (i32.const 0x40000000))
    (then (i32.store (local.get $object) (i32.add (i32.load (local.get $object)) (i32.const 1)))))
  (local.get $object))

(func $fuelbox_release (param $object i32)
  (if (i32.ge_u (i32.load (local.get $object)) (i32.const 0x40000000)) (then (return)))
  (i32.store (local.get $object) (i32.sub (i32.load (local.get $object)) (i32.const 1)))
  (if (i32.eqz (i32.load (local.get $object))) (then (call $_Py_Dealloc (local.get $object)))))

;; The structures that changed in 3.15.

;; Cython reads a thread's exceptions straight from the state that this returns, and they have moved by 16 bytes.
;; It passes that pointer back only to the next two.
(func $compat_PyThreadState_GetUnchecked (result i32)
  (i32.add (call $PyThreadState_GetUnchecked) (i32.const 16)))

(func $compat_PyThreadState_GetFrame (param $thread i32) (result i32)
  (call $PyThreadState_GetFrame (call $PyThreadState_GetUnchecked)))

(func $compat_PyFrame_New (param $thread i32) (param $code i32) (param $globals i32) (param $locals i32) (result i32)
  (call $PyFrame_New (call $PyThreadState_GetUnchecked) (local.get $code) (local.get $globals) (local.get $locals)))

;; A type has one more field, `_tp_iteritem`, which only the guest's own static types set. A static type of an extension
;; module ends before it. `extensions.toml` has the callers.
(func $fuelbox_type_iteritem (param $type i32) (result i32)
  (select (i32.load offset=208 (local.get $type)) (i32.const 0) (i32.lt_u (local.get $type) (i32.const @static_end))))

;; The C library.

(func $compat___errno_location (result i32) (i32.const @errno))

(func $compat_posix_memalign (param $result i32) (param $alignment i32) (param $size i32) (result i32)
  (i32.store (local.get $result) (call $aligned_alloc (local.get $alignment) (local.get $size)))
  (select (i32.const 0) (i32.const 48) (i32.load (local.get $result))))

(func $compat_getentropy (param $buffer i32) (param $length i32) (result i32)
  (call $__getentropy (local.get $buffer) (local.get $length)))

;; Here a clock is a pointer to its number.
(func $compat_clock_gettime (param $clock i32) (param $time i32) (result i32)
  (i32.store (local.get $time) (local.get $clock))
  (call $__clock_gettime (local.get $time) (local.get $time)))

(func $compat_fegetround (result i32) (i32.const 0))

;; One thread runs at a time, and these modules start none of their own. 6 is EAGAIN.
(func $compat_pthread_mutex_lock (param i32) (result i32) (i32.const 0))
(func $compat_pthread_mutex_trylock (param i32) (result i32) (i32.const 0))
(func $compat_pthread_mutex_unlock (param i32) (result i32) (i32.const 0))
(func $compat_pthread_condattr_destroy (param i32) (result i32) (i32.const 0))
(func $compat_pthread_create (param i32 i32 i32 i32) (result i32) (i32.const 6))
(func $compat_pthread_join (param i32 i32) (result i32) (i32.const 0))

;; They write only warnings and the messages of panics, whose exceptions say the same. That text is dropped.
(func $compat_fiprintf (param i32 i32 i32) (result i32) (i32.const 0))
(func $compat_vfprintf (param i32 i32 i32) (result i32) (i32.const 0))
(func $compat_fputc (param i32 i32) (result i32) (local.get 0))
(func $compat_fwrite (param i32 i32 i32 i32) (result i32) (local.get 2))
(func $compat_write (param i32 i32 i32) (result i32) (local.get 2))
(func $compat_writev (param i32 i32 i32) (result i32) (call $fuelbox_unsupported))

;; Emscripten's flags and structures for files are not WASI's, so these modules take Python's file objects instead.
(func $compat_open (param i32 i32 i32) (result i32) (call $fuelbox_unsupported))
(func $compat_close (param i32) (result i32) (call $fuelbox_unsupported))
(func $compat_read (param i32 i32 i32) (result i32) (call $fuelbox_unsupported))
(func $compat_fstat (param i32 i32) (result i32) (call $fuelbox_unsupported))
(func $compat_lseek (param i32 i64 i32) (result i64) (i64.extend_i32_s (call $fuelbox_unsupported)))
(func $compat_getcwd (param i32 i32) (result i32) (drop (call $fuelbox_unsupported)) (i32.const 0))

;; 52 is ENOSYS.
(func $fuelbox_unsupported (result i32)
  (i32.store (i32.const @errno) (i32.const 52))
  (i32.const -1))
