use std::cell::Cell;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;

fn values() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        any::<String>().prop_map(Value::from),
        "[,\n\"\\\\\\]]{0,3}".prop_map(Value::from),
    ];
    scalar.prop_recursive(5, 60, 6, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
            prop::collection::vec((any::<String>(), inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn both_readers_agree_with_serde_json_and_on_the_count(value in values()) {
        let pretty = serde_json::to_vec_pretty(&value).unwrap();
        let (mut for_tree, mut for_text) = (Meter::unlimited(), Meter::unlimited());
        prop_assert_eq!(&parse(&pretty, &mut for_tree).unwrap(), &value);
        prop_assert_eq!(compact(&pretty, &mut for_text, None).unwrap(), value.to_string());
        prop_assert_eq!(for_tree.nodes(), for_text.nodes());
    }
}

#[test]
fn the_bound_is_exact() {
    let json = br#"{"a": [1, null]}"#;
    assert!(parse(json, &mut Meter::new(7, &|| true)).is_ok());
    assert!(matches!(parse(json, &mut Meter::new(6, &|| true)), Err(Error::TooManyNodes)));
    assert!(matches!(compact(json, &mut Meter::new(6, &|| true), None), Err(Error::TooManyNodes)));
}

#[test]
fn reading_stops_when_the_caller_says() {
    let json = json!(vec![0; 100_000]).to_string();
    let polls = Cell::new(0);
    let twice = || polls.replace(polls.get() + 1) < 2;
    let mut meter = Meter::new(u64::MAX, &twice);
    assert!(matches!(compact(json.as_bytes(), &mut meter, None), Err(Error::Interrupted)));
    assert!(meter.nodes() < 15_000);
}

#[test]
fn what_is_not_one_shallow_value_is_malformed() {
    let deep = "[".repeat(121) + &"]".repeat(121);
    for json in ["", "1 2", "[1,]", "1e999", r#""\ud800""#, &deep] {
        assert!(matches!(compact(json.as_bytes(), &mut Meter::unlimited(), None), Err(Error::Malformed(_))));
        assert!(matches!(parse(json.as_bytes(), &mut Meter::unlimited()), Err(Error::Malformed(_))));
    }
}

#[test]
fn only_a_reference_to_a_buffer_is_inlined() {
    let json = br#"[{"$fuelbox": "bytes", "buffer": 7}, {"buffer": 7}, {"$fuelbox": "set", "buffer": 7}]"#;
    let mut buffers = |index: u64, text: &mut Vec<u8>| text.extend(format!("data{index}").bytes());
    assert_eq!(
        compact(json, &mut Meter::unlimited(), Some(&mut buffers)).unwrap(),
        r#"[{"$fuelbox":"bytes","base64":"data7"},{"buffer":7},{"$fuelbox":"set","buffer":7}]"#
    );
}
