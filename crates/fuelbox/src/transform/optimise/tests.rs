use wasmtime::{Config, Engine, Instance, Module, Store};

use super::{Assembler, optimise};

/// `step` and `twin` are equal. `step` counts on a local that starts at zero, and returns from inside blocks.
const PROGRAM: &str = r#"(module
(memory 1)
(table 2 funcref)
(elem (i32.const 0) $step $twin)
(func $step (param i32) (result i32) (local i32)
  (block (loop
    (local.set 1 (i32.add (local.get 1) (local.get 0)))
    (if (i32.gt_u (local.get 1) (i32.const 20)) (then (return (local.get 1))))
    (br 0)))
  (i32.const -1))
(func $twin (param i32) (result i32) (local i32)
  (block (loop
    (local.set 1 (i32.add (local.get 1) (local.get 0)))
    (if (i32.gt_u (local.get 1) (i32.const 20)) (then (return (local.get 1))))
    (br 0)))
  (i32.const -1))
(func $main (export "main") (param $at i32) (result i32) (local $n i32)
  (loop
    (local.set $n (i32.add (local.get $n) (i32.const 3)))
    (i32.store (i32.add (local.get $at) (i32.const 8))
      (i32.add (i32.load (i32.add (local.get $at) (i32.const 8))) (i32.add (local.get $n) (i32.const 1))))
    (i32.store (i32.add (local.get $at) (i32.const 12))
      (i32.add (i32.load offset=12 (local.get $at)) (call $step (local.get $n))))
    (br_if 0 (i32.lt_u (local.get $n) (i32.const 30))))
  ;; A negative index: this sum must still wrap around.
  (i32.load offset=2012 (i32.add (i32.const -4) (i32.const 4)))
  (i32.mul (i32.load offset=8 (local.get $at)) (call_indirect (param i32) (result i32) (i32.const 5) (i32.const 1)))
  i32.add)
(func $end))"#;

/// The result, the fuel, and how many functions there are.
fn run(module: &[u8]) -> (i32, u64, usize) {
    let engine = Engine::new(Config::new().consume_fuel(true).wasm_branch_hinting(true)).unwrap();
    let (module, mut store) = (Module::new(&engine, module).unwrap(), Store::new(&engine, ()));
    store.set_fuel(1 << 20).unwrap();
    let main = Instance::new(&mut store, &module, &[]).unwrap().get_typed_func(&mut store, "main").unwrap();
    (main.call(&mut store, 2000).unwrap(), (1 << 20) - store.get_fuel().unwrap(), module.functions().len())
}

#[test]
fn an_optimised_module_gives_the_same_for_less() {
    let original = wat::parse_str(PROGRAM).unwrap();
    let optimised = |inline| {
        let (mut module, functions) = super::Module::parse(&original).unwrap();
        let tuning = format!("interpreter = 'main'\ninline = {inline}\ninline_until = 'end'");
        optimise(&mut module, &tuning, &Assembler { functions, ..Assembler::default() }).unwrap();
        module.encode().unwrap()
    };
    let [plain, folded, inlined] = [run(&original), run(&optimised("[]")), run(&optimised("['step']"))];
    assert_eq!([plain.0, folded.0, inlined.0], [4639; 3]);
    assert!(folded.1 < plain.1 && inlined.1 != folded.1, "{plain:?} {folded:?} {inlined:?}");
    assert_eq!([plain.2, folded.2], [4, 3]);
}
