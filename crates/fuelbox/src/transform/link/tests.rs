use wasmtime::{Config, Engine, Instance, Store};

use super::legacy_exceptions::{caught_type, translate};
use crate::transform::module::Module;

/// Translates a function of one `i32`, which may throw `$a` and `$b`, and returns what it gives for 0, 1 and 2.
/// `None` is an exception that it lets out.
fn results(body: &str) -> [Option<i32>; 3] {
    let text = format!(
        r#"(module (tag $a (param i32)) (tag $b (param i32))
        (func $throw (param i32)
          (if (i32.eq (local.get 0) (i32.const 1)) (then (throw $a (i32.const 10))))
          (if (i32.eq (local.get 0) (i32.const 2)) (then (throw $b (i32.const 20)))))
        (func (export "main") (param i32) (result i32) (local $seen i32) {body}))"#
    );
    let original = wat::parse_str(text).unwrap();
    let (mut module, _) = Module::parse(&original).unwrap();
    let caught = module.add_type(caught_type());
    let signature = module.signature(1).clone();
    *module.body(1) = translate(module.body(1), &signature, caught).unwrap().into();

    let engine = Engine::new(Config::new().wasm_exceptions(true)).unwrap();
    let module = wasmtime::Module::new(&engine, module.encode().unwrap()).unwrap();
    [0, 1, 2].map(|argument| {
        let mut store = Store::new(&engine, ());
        let main =
            Instance::new(&mut store, &module, &[]).unwrap().get_typed_func(&mut store, "main").unwrap();
        main.call(&mut store, argument)
            .inspect_err(|error| assert!(error.is::<wasmtime::ThrownException>()))
            .ok()
    })
}

const THROW: &str = "local.get 0 call $throw";

#[test]
fn each_handler_gets_its_own_exceptions() {
    let both = format!("try (result i32) {THROW} i32.const 0 catch $a catch_all i32.const -1 end");
    assert_eq!(results(&both), [Some(0), Some(10), Some(-1)]);
    let one = format!("try (result i32) {THROW} i32.const 0 catch $b i32.const 1 i32.add end");
    assert_eq!(results(&one), [Some(0), None, Some(21)]);
}

#[test]
fn a_branch_out_of_a_body_or_a_handler_keeps_its_target() {
    let body = format!(
        "block block block
           try {THROW} br 1 catch $a drop i32.const 1 br_table 1 2 1 catch $b br_if 3 end
         end i32.const 100 return end i32.const 101 return end i32.const 102"
    );
    assert_eq!(results(&body), [Some(100), Some(101), Some(102)]);
}

#[test]
fn a_rethrow_throws_the_exception_of_the_handler_that_it_names() {
    let body = format!(
        "try (result i32)
           try {THROW}
           catch_all
             try i32.const 7 throw $a
             catch $a local.set $seen (if (i32.eq (local.get 0) (i32.const 1)) (then rethrow 1)) rethrow 1 end
           end
           i32.const 0
         catch $a local.get $seen i32.add
         catch $b local.get $seen i32.sub end"
    );
    assert_eq!(results(&body), [Some(0), Some(14), Some(13)]);
}

#[test]
fn a_delegate_skips_the_handlers_in_between() {
    let skipping = |depth: u32| {
        format!(
            "try (result i32)
               try (result i32) try {THROW} delegate {depth} i32.const 0 catch_all i32.const -1 end
             catch $a end"
        )
    };
    assert_eq!(results(&skipping(0)), [Some(0), Some(-1), Some(-1)]);
    assert_eq!(results(&skipping(1)), [Some(0), Some(10), None]);
    assert_eq!(results(&skipping(2)), [Some(0), None, None]);
}
