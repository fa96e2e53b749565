//! What a warm image must not freeze, and figures across the turns of a session.

use std::collections::HashMap;

use fuelbox::Options;
use serde_json::{Value, json};

use crate::support::{engine, repository, request, run};

/// Draws from every generator on the heap, and from those that libraries make when asked.
const SCAN: &str = "
import gc, random, tempfile, uuid
import numpy as np, scipy.stats, sklearn
gc.unfreeze()
heap = gc.get_objects()
draws = [each.getrandbits(50) for each in heap if issubclass(type(each), random.Random)]
draws += [int(each.random_raw(2).sum() >> 14) for each in heap if issubclass(type(each), np.random.BitGenerator)]
draws + [tempfile.mktemp(), str(uuid.uuid4()), scipy.stats.norm.rvs(), np.random.default_rng().random()]
";

fn draws(seed: u64) -> Vec<Value> {
    let outcome = run(json!({ "code": SCAN, "result": "_", "seed": seed }));
    assert_eq!(outcome.image, "full");
    outcome.result.as_array().unwrap_or_else(|| panic!("{}", outcome.stderr)).clone()
}

#[test]
fn every_generator_in_the_largest_image_follows_the_seed() {
    let (first, other) = (draws(1), draws(2));
    assert!(first.len() >= 10, "{first:?}");
    assert_eq!(first, draws(1));
    let frozen: Vec<_> = first.iter().enumerate().filter(|(_, draw)| other.contains(draw)).collect();
    assert!(frozen.is_empty(), "{frozen:?} of {}", first.len());
}

#[test]
fn a_figure_arrives_in_one_turn_only() {
    let mut session = engine().session(Options::new().record(false));
    for (code, figures) in [
        ("import matplotlib.pyplot as plt\nfig, ax = plt.subplots(); ax.plot([1, 2])", 1),
        ("x = 1", 0),
        ("plt.plot([3]); assert plt.gcf() is not fig; plt.show()", 1),
        ("fig.savefig('kept.png'); plt.show()", 0),
        ("ax.set_title('again'); fig.show()", 1),
    ] {
        let outcome = session.run(&request(json!({ "code": code }))).unwrap();
        assert_eq!((outcome.displays.len(), &*outcome.stderr), (figures, ""), "{code}");
    }
}

/// The top-level modules of other makers that the libraries of an image have imported, or have tried to.
const LOOKED_FOR: &str = "
import sys
names = {name.partition('.')[0] for name, module in sys.modules.items() if getattr(module, '__file__', None)}
names |= sys.modules['_fuelbox.lifecycle.pinned'].not_found
[name for name in names - sys.stdlib_module_names if not name.startswith('_')]
";

#[test]
fn the_manifest_lists_each_module_that_an_image_looks_for() {
    let text = std::fs::read_to_string(repository().join("guest-runtimes/python/manifest.toml")).unwrap();
    let manifest: Value = toml::from_str(&text).unwrap();
    let mut listed = HashMap::<&str, Vec<Value>>::new();
    for image in manifest["image"].as_array().unwrap() {
        let list = |key: &str| image[key].as_array().cloned().unwrap_or_default();
        let inherited = image["parent"].as_str().map(|parent| listed[parent].clone()).unwrap_or_default();
        let all = [inherited, list("looks_for")].concat();
        let outcome = run(json!({ "code": LOOKED_FOR, "result": "_", "preload": list("provides") }));
        assert_eq!(outcome.image, image["name"]);
        let missing = outcome.result.as_array().unwrap().iter().filter(|name| !all.contains(name));
        assert_eq!(Vec::from_iter(missing), [&Value::Null; 0], "{}", outcome.image);
        listed.insert(image["name"].as_str().unwrap(), all);
    }
}
