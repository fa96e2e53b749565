//! Executions over time, for charts.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use crate::db::{Dialect, Row};
use crate::error::Result;
use crate::record::storable_time;
use crate::{Filter, Status, Store};

const MAX_POINTS: usize = 2000;
const DAY: i64 = 86_400;
/// The step lengths to choose from, in seconds. Longer steps are whole days.
const ROUND_STEPS: [i64; 17] =
    [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200];

/// Executions in equal steps of time.
#[non_exhaustive]
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Series {
    /// The length of a step, in seconds.
    pub step_s: u64,
    /// One point for each step, oldest first, the empty ones included.
    pub points: Vec<Point>,
}

/// The executions that started in one step. Its measures are null if there were none.
#[non_exhaustive]
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Point {
    /// When the step starts.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub start: Timestamp,
    /// How many executions there were.
    pub executions: u64,
    /// How many ended with each status that occurs.
    pub by_status: BTreeMap<Status, u64>,
    /// The mean wall time.
    pub mean_time_ms: Option<f64>,
    /// The longest wall time.
    pub max_time_ms: Option<f64>,
    /// The mean fuel.
    pub mean_fuel: Option<f64>,
    /// The most fuel.
    pub max_fuel: Option<f64>,
    /// The mean growth of memory.
    pub mean_memory_mb: Option<f64>,
    /// The greatest growth of memory.
    pub max_memory_mb: Option<f64>,
}

/// The totals of the executions in one step of time.
#[derive(Clone, Default)]
struct Step {
    by_status: [u64; Status::ALL.len()],
    /// Wall time, fuel and memory, in that order.
    measures: [Measure; 3],
}

#[derive(Clone, Copy, Default)]
struct Measure {
    count: u64,
    sum: f64,
    max: f64,
}

impl Store {
    /// Returns a time series of the executions that match the filter. It has at most `max_points` steps of a
    /// round length; `max_points` is clamped to between 2 and 2,000.
    ///
    /// The series starts at the filter's `since`, or else at the oldest execution. It ends at the filter's
    /// `until`, or else now.
    pub fn series(&self, filter: &Filter, max_points: usize) -> Result<Series> {
        let until = storable_time(filter.until.unwrap_or_else(Timestamp::now));
        let since = match filter.since {
            Some(since) => Some(storable_time(since)),
            None => {
                let oldest = Filter::default().select(self.db.dialect(), "min(timestamp)", "");
                self.db.query_rows(&oldest, |row| row.time(0))?.pop().flatten().map(storable_time)
            }
        };
        let Some(since) = since.filter(|since| *since < until) else {
            return Ok(Series { step_s: 1, points: Vec::new() });
        };
        let first = since.as_second();
        let last = (until - SignedDuration::from_micros(1)).as_second();
        let step = step_length(first, last, max_points.clamp(2, MAX_POINTS) as i64);
        let mut steps = vec![Step::default(); (last / step - first / step + 1) as usize];

        let index = |second: i64| usize::try_from(second / step - first / step).ok();
        match self.db.dialect() {
            Dialect::Sqlite => {
                let columns = "timestamp, status, execution_time_ms, fuel, memory_used_mb";
                self.db.query(&filter.select(Dialect::Sqlite, columns, ""), &mut |row| {
                    if let Some(step) = row.time(0).and_then(|time| steps.get_mut(index(time.as_second())?)) {
                        step.add_execution(row);
                    }
                })?;
            }
            Dialect::Postgres => {
                let measures = ["execution_time_ms", "fuel::float8", "memory_used_mb"]
                    .map(|column| format!("count({column}), sum({column}), max({column})"))
                    .join(", ");
                let start = format!("date_bin('{step} seconds', timestamp, 'epoch')");
                let columns = format!("{start}, status, count(*), {measures}");
                self.db.query(&filter.select(Dialect::Postgres, &columns, "GROUP BY 1, 2"), &mut |row| {
                    if let Some(step) = row.time(0).and_then(|time| steps.get_mut(index(time.as_second())?)) {
                        step.add_group(row);
                    }
                })?;
            }
        }
        let starts = (first / step..).map(|number| Timestamp::from_second(number * step).unwrap_or(until));
        let points = steps.iter().zip(starts).map(|(step, start)| step.point(start)).collect();
        Ok(Series { step_s: step.unsigned_abs(), points })
    }
}

/// Returns the shortest round step length for which `max_points` steps cover the seconds `first` to `last`.
/// Steps are aligned to the Unix epoch.
fn step_length(first: i64, last: i64, max_points: i64) -> i64 {
    let days = (last - first) / (max_points - 1) / DAY + 1;
    ROUND_STEPS.into_iter().find(|step| last / step - first / step < max_points).unwrap_or(days * DAY)
}

impl Step {
    /// Adds a row that describes one execution, as SQLite's query returns.
    fn add_execution(&mut self, row: &dyn Row) {
        self.by_status[Status::from_stored(row.text(1).unwrap_or_default()) as usize] += 1;
        for (column, measure) in (2..).zip(&mut self.measures) {
            if let Some(value) = row.float(column) {
                measure.add(1, value, value);
            }
        }
    }

    /// Adds a row that aggregates the executions with one status, as PostgreSQL's query returns.
    fn add_group(&mut self, row: &dyn Row) {
        self.by_status[Status::from_stored(row.text(1).unwrap_or_default()) as usize] += row.count(2);
        for (column, measure) in (3..).step_by(3).zip(&mut self.measures) {
            if let (Some(sum), Some(max)) = (row.float(column + 1), row.float(column + 2)) {
                measure.add(row.count(column), sum, max);
            }
        }
    }

    fn point(&self, start: Timestamp) -> Point {
        let [time, fuel, memory] = &self.measures;
        Point {
            start,
            executions: self.by_status.iter().sum(),
            by_status: Status::ALL.iter().copied().zip(self.by_status).filter(|(_, n)| *n > 0).collect(),
            mean_time_ms: time.mean(),
            max_time_ms: time.max(),
            mean_fuel: fuel.mean(),
            max_fuel: fuel.max(),
            mean_memory_mb: memory.mean(),
            max_memory_mb: memory.max(),
        }
    }
}

impl Measure {
    fn add(&mut self, count: u64, sum: f64, max: f64) {
        self.count += count;
        self.sum += sum;
        self.max = self.max.max(max);
    }

    fn mean(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }

    fn max(&self) -> Option<f64> {
        (self.count > 0).then_some(self.max)
    }
}
