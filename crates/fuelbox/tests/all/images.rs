//! What a warm image must not freeze, and figures across the turns of a session.

use fuelbox::Options;
use serde_json::{Value, json};

use crate::support::{engine, request, run};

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
