//! Imports run one way: down the layers in this crate, and without a cycle in every crate.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use walkdir::WalkDir;

use crate::support::repository;

/// From the bottom up. A module may import only from the rows before its own.
const LAYERS: [&[&str]; 10] = [
    &["util"],
    &["api"],
    &["cache"],
    &["transform"],
    &["vm"],
    &["guests"],
    &["engine"],
    &["session", "plugin"],
    &["tools"],
    &["fuzzing"],
];

/// For each top-level module, the others that it imports, each with a file that does so.
type Imports = BTreeMap<String, BTreeMap<String, String>>;

fn tokens(source: &str) -> Vec<TokenTree> {
    source.parse::<TokenStream>().unwrap().into_iter().collect()
}

fn is_word(token: Option<&TokenTree>, word: &str) -> bool {
    matches!(token, Some(TokenTree::Ident(ident)) if ident == word)
}

/// The first name of a path, or of each path in `{…}`.
fn first_names(token: Option<&TokenTree>) -> Vec<String> {
    match token {
        Some(TokenTree::Ident(name)) => vec![name.to_string()],
        Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace => {
            let inner: Vec<_> = group.stream().into_iter().collect();
            inner.split(|token| token.to_string() == ",").flat_map(|path| first_names(path.first())).collect()
        }
        _ => Vec::new(),
    }
}

/// The names at the crate's root that code refers to, by `crate::` or by as many `super::` as it is deep.
fn root_names(code: &[TokenTree], depth: usize, found: &mut BTreeSet<String>) {
    for (at, token) in code.iter().enumerate() {
        // A `::` is two tokens.
        let supers = code[at..].iter().step_by(3).take_while(|token| is_word(Some(token), "super")).count();
        if is_word(Some(token), "crate") && code.get(at + 1).is_some_and(|next| next.to_string() == ":") {
            found.extend(first_names(code.get(at + 3)));
        } else if supers == depth {
            found.extend(first_names(code.get(at + 3 * supers)));
        } else if let TokenTree::Group(group) = token {
            let is_module = at >= 2 && is_word(code.get(at - 2), "mod");
            root_names(&Vec::from_iter(group.stream()), depth + usize::from(is_module), found);
        }
    }
}

/// The module that each name which `lib.rs` re-exports comes from.
fn re_exports(lib: &str) -> BTreeMap<String, String> {
    let code = tokens(lib);
    let mut homes = BTreeMap::new();
    for statement in code.split(|token| token.to_string() == ";") {
        if let Some(at) = statement.iter().position(|token| is_word(Some(token), "use")) {
            let path = &statement[at + 1..];
            let module = if is_word(path.first(), "crate") { &path[3] } else { &path[0] };
            homes.extend(first_names(path.last()).into_iter().map(|name| (name, module.to_string())));
        }
    }
    homes
}

fn imports(src: &Path) -> Imports {
    let homes = re_exports(&fs::read_to_string(src.join("lib.rs")).unwrap());
    let mut imports = Imports::new();
    for entry in WalkDir::new(src).into_iter().map(Result::unwrap) {
        let file = entry.path().strip_prefix(src).unwrap();
        if file.extension().is_none_or(|own| own != "rs") || file == "lib.rs" || file == "main.rs" {
            continue;
        }
        let module = file.with_extension("").iter().next().unwrap().to_str().unwrap().to_owned();
        let depth = file.iter().count() - usize::from(file.ends_with("mod.rs"));
        let mut names = BTreeSet::new();
        root_names(&tokens(&fs::read_to_string(entry.path()).unwrap()), depth, &mut names);
        let targets =
            names.iter().map(|name| homes.get(name).unwrap_or(name)).filter(|target| **target != module);
        let edges: Vec<_> = targets.map(|target| (target.clone(), file.display().to_string())).collect();
        imports.entry(module).or_default().extend(edges);
    }
    // What is left beside the modules is a name from another crate.
    let modules: BTreeSet<_> = imports.keys().cloned().collect();
    imports.values_mut().for_each(|targets| targets.retain(|target, _| modules.contains(target)));
    imports
}

fn imports_against_the_layers(imports: &Imports) -> Vec<String> {
    let layer = |module: &str| {
        LAYERS
            .iter()
            .position(|row| row.contains(&module))
            .unwrap_or_else(|| panic!("{module} is in no layer"))
    };
    let mut faults = Vec::new();
    for (module, targets) in imports {
        let own = layer(module);
        let upward = targets.iter().filter(|(target, _)| layer(target) >= own);
        faults.extend(upward.map(|(target, file)| format!("{file} imports from {target}")));
    }
    faults
}

/// The modules that are in a cycle, or import from one.
fn in_cycles(mut imports: Imports) -> Imports {
    while let Some(leaf) =
        imports.iter().find(|(_, targets)| targets.is_empty()).map(|(name, _)| name.clone())
    {
        imports.remove(&leaf);
        imports.values_mut().for_each(|targets| drop(targets.remove(&leaf)));
    }
    imports
}

#[test]
fn the_engine_imports_only_from_lower_layers() {
    let imports = imports(&repository().join("crates/fuelbox/src"));
    assert!(imports["engine"].contains_key("guests"), "{imports:?}");
    assert_eq!(imports_against_the_layers(&imports), [""; 0]);
}

#[test]
fn no_crate_has_a_cycle_of_modules() {
    for entry in fs::read_dir(repository().join("crates")).unwrap().map(Result::unwrap) {
        assert_eq!(
            in_cycles(imports(&entry.path().join("src"))),
            Imports::new(),
            "{}",
            entry.path().display()
        );
    }
}

#[test]
fn each_way_to_import_upward_is_noticed() {
    for code in [
        "use crate::engine::Plan;",
        "use crate::{util::lock, engine};",
        "fn f() { crate::Engine::new(); }",
        "use super::super::engine;",
        "mod inner { use super::super::super::Engine; }",
    ] {
        let src = tempfile::tempdir().unwrap();
        fs::create_dir(src.path().join("vm")).unwrap();
        fs::write(src.path().join("lib.rs"), "pub use engine::{Engine, Running};").unwrap();
        fs::write(src.path().join("engine.rs"), "use crate::vm::Pool;").unwrap();
        fs::write(src.path().join("vm/pool.rs"), code).unwrap();
        let imports = imports(src.path());
        assert_eq!(imports_against_the_layers(&imports).len(), 1, "{code}");
        assert_eq!(in_cycles(imports).len(), 2, "{code}");
    }
}
