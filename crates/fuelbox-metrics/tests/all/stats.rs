//! Statistics, series and retention.

use fuelbox_metrics::{Filter, Record, Retention, Status};
use serde_json::json;

use crate::support::{Fixture, fail, filter, id, on_both_stores, record, record_with, time};

on_both_stores!(
    an_empty_store_has_no_figures,
    stats_are_exact,
    stats_follow_the_filter,
    a_large_table_is_summed_up_and_pruned_in_parts,
    a_series_has_every_step,
    a_series_keeps_to_its_number_of_points,
    pruning_keeps_what_the_retention_says,
);

/// The times 1 to 200 in a shuffled order, from twelve programs; every tenth fails.
fn workload() -> impl Iterator<Item = Record> {
    (0..200).map(|n| {
        record_with(n, |r| {
            let rank = n * 37 % 200 + 1;
            (r.execution_time_ms, r.fuel, r.memory_used_mb) = (rank as f64, rank * 1000, rank as f64 / 4.0);
            r.code_hash = format!("{:064x}", n % 12);
            r.metadata.insert("half".into(), (n / 100).into());
            match n % 100 {
                0 | 10 | 20 => fail(r, "ValueError", &format!("{}{n}", "é".repeat(200))),
                30 | 40 => fail(r, "KeyError", "a"),
                50 | 60 => fail(r, "KeyError", "B"),
                70 | 80 | 90 => r.status = Status::Cancelled,
                _ => {}
            }
        })
    })
}

fn an_empty_store_has_no_figures(fixture: &Fixture) {
    let store = fixture.store();
    assert_eq!(store.stats(&Filter::default()).unwrap(), Default::default());
    assert_eq!(store.series(&Filter::default(), 100).unwrap().points, []);
}

fn stats_are_exact(fixture: &Fixture) {
    fixture.write(workload());
    let mut programs: Vec<_> = (0..12)
        .map(|program| {
            let runs: Vec<_> = workload().skip(program).step_by(12).collect();
            let fuel: u64 = runs.iter().map(|run| run.fuel).sum();
            let cost = json!({
                "code_hash": runs[0].code_hash, "executions": runs.len(), "total_fuel": fuel,
                "total_time_ms": fuel as f64 / 1000.0,
            });
            (std::cmp::Reverse(fuel), cost)
        })
        .collect();
    programs.sort_by_key(|(fuel, _)| *fuel);

    let expected = json!({
        "executions": 200,
        "success_rate": 0.9,
        "by_status": {"SUCCESS": 180, "FAILURE": 14, "CANCELLED": 6},
        "execution_time_ms": {"mean": 100.5, "p50": 100.0, "p95": 190.0, "p99": 198.0, "max": 200.0},
        "fuel": {"mean": 100_500.0, "p50": 100_000.0, "p95": 190_000.0, "p99": 198_000.0, "max": 200_000.0},
        "memory_used_mb": {"mean": 25.125, "p50": 25.0, "p95": 47.5, "p99": 49.5, "max": 50.0},
        "top_errors": [
            {"error_type": "ValueError", "error_message": "é".repeat(200), "executions": 6},
            {"error_type": "KeyError", "error_message": "B", "executions": 4},
            {"error_type": "KeyError", "error_message": "a", "executions": 4},
        ],
        "top_code_hashes": Vec::from_iter(programs.into_iter().take(10).map(|(_, cost)| cost)),
    });
    assert_eq!(json!(fixture.store().stats(&Filter::default()).unwrap()), expected);
}

fn stats_follow_the_filter(fixture: &Fixture) {
    fixture.write(workload());
    let filter = filter(|f| {
        (f.since, f.statuses, f.limit) = (Some(time(25)), vec![Status::Failure], Some(1));
        f.metadata.insert("half".into(), "0".into());
    });
    let stats = fixture.store().stats(&filter).unwrap();
    assert_eq!((stats.executions, stats.success_rate, stats.top_errors.len()), (4, Some(0.0), 2));
    // The times of 30, 40, 50 and 60 are 111, 81, 51 and 21.
    let times = stats.execution_time_ms.unwrap();
    assert_eq!((times.p50, times.p95, stats.top_code_hashes[0].total_fuel), (51.0, 111.0, 111_000));
    assert_eq!(fixture.store().count(&filter).unwrap(), 4);
}

fn a_large_table_is_summed_up_and_pruned_in_parts(fixture: &Fixture) {
    let store = fixture.store();
    let ours = filter(|f| f.since = Some(time(0)));
    let half = filter(|f| f.metadata = [("half".into(), "1".into())].into());
    fixture.write(workload().chain([record_with(200, |r| r.execution_time_ms = 0.1 + 0.2)]));
    let small = [&ours, &half].map(|filter| store.stats(filter).unwrap());

    // Enough rows for SQLite to be read in parts, and enough pages for PostgreSQL. Three share each time.
    let insert = |time: &str| {
        format!(
            "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 60000)
             INSERT INTO sandbox_metrics (execution_id, timestamp, status, fuel, code_hash, label)
             SELECT 'old-' || n, {time}, 'TIMEOUT', n, 'p' || (n % 30000), '{}' FROM numbers",
            "x".repeat(300)
        )
    };
    fixture.execute(&insert("datetime(n / 3, 'unixepoch')"), &insert("to_timestamp(n / 3)"));
    assert_eq!([&ours, &half].map(|filter| store.stats(filter).unwrap()), small);
    assert_eq!(store.stats(&Filter::default()).unwrap().executions, 60_201);

    let old = store.stats(&filter(|f| f.until = Some(time(0)))).unwrap();
    let fuel = json!({"mean": 30_000.5, "p50": 30_000.0, "p95": 57_000.0, "p99": 59_400.0, "max": 60_000.0});
    assert_eq!((json!(old.fuel), old.execution_time_ms), (fuel, None));
    let dearest = json!({"code_hash": "p0", "executions": 2, "total_fuel": 90_000, "total_time_ms": 0.0});
    assert_eq!(json!(old.top_code_hashes[0]), dearest);

    let mut retention = Retention::default();
    retention.since = Some(time(0));
    assert_eq!((store.prune(&retention).unwrap(), fixture.all().len()), (60_000, 201));
}

fn a_series_has_every_step(fixture: &Fixture) {
    fixture.write([5, 10, 59, 120, 180].map(|n| {
        record_with(n, |r| {
            (r.execution_time_ms, r.fuel, r.memory_used_mb) = (n as f64, 2 * n, 1.5);
            r.status = if n == 59 { Status::Timeout } else { Status::Success };
        })
    }));
    let series = fixture
        .store()
        .series(&filter(|f| (f.since, f.until) = (Some(time(10)), Some(time(180)))), 3)
        .unwrap();
    assert_eq!(series.step_s, 60);
    let counts = Vec::from_iter(series.points.iter().map(|point| (point.start, point.executions)));
    assert_eq!(counts, [(time(0), 2), (time(60), 0), (time(120), 1)]);
    let first = json!({
        "start": "2025-01-01T00:00:00Z", "executions": 2, "by_status": {"SUCCESS": 1, "TIMEOUT": 1},
        "mean_time_ms": 34.5, "max_time_ms": 59.0, "mean_fuel": 69.0, "max_fuel": 118.0,
        "mean_memory_mb": 1.5, "max_memory_mb": 1.5,
    });
    assert_eq!(json!(series.points[0]), first);
    assert_eq!(series.points[1].mean_time_ms, None);
}

fn a_series_keeps_to_its_number_of_points(fixture: &Fixture) {
    fixture.write(workload());
    let store = fixture.store();
    let ranges =
        [(None, None), (None, Some(time(200))), (Some(jiff::Timestamp::MIN), Some(jiff::Timestamp::MAX))];
    for (range, max_points) in
        ranges.into_iter().flat_map(|range| [0, 7, 120, usize::MAX].map(|n| (range, n)))
    {
        let points = store.series(&filter(|f| (f.since, f.until) = range), max_points).unwrap().points;
        assert!(points.len() <= max_points.clamp(2, 2000), "{range:?} {max_points}");
        assert_eq!(points.iter().map(|point| point.executions).sum::<u64>(), 200);
    }
}

fn pruning_keeps_what_the_retention_says(fixture: &Fixture) {
    fixture.write((0..2100).map(|n| record_with(n, |r| r.audit = Some("secret".into()))));
    let store = fixture.store();
    let prune = |since: Option<u64>, newest| {
        let mut retention = Retention::default();
        (retention.since, retention.newest) = (since.map(time), newest);
        let foreseen = store.prunable(&retention).unwrap();
        assert_eq!(store.prune(&retention).unwrap(), foreseen);
        foreseen
    };
    assert_eq!((prune(None, None), prune(None, Some(u64::MAX))), (0, 0));
    assert_eq!(prune(Some(2090), Some(50)), 2090);
    assert_eq!(prune(Some(0), Some(3)), 7);
    assert_eq!(fixture.all(), [2097, 2098, 2099]);
    assert!(store.get(&id(2097)).unwrap().unwrap().audit.is_some());

    // An audit that had outlived its row would now be found again.
    fixture.write([record(2089)]);
    assert_eq!(store.get(&id(2089)).unwrap().unwrap().audit, None);
    assert_eq!(prune(None, Some(0)), 4);
}
