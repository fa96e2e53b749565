//! pass@k and the other scores of graded samples.

use std::collections::BTreeMap;

use serde_json::Value;

use super::problem::task_id;

/// The scores of the samples that have been graded.
#[derive(Debug, Clone, Default)]
pub struct Scores {
    /// For each problem, its samples and how many of them passed.
    counts: BTreeMap<String, (u64, u64)>,
    log_fuel_ratios: f64,
    compared: u64,
    pub(super) unattempted: usize,
}

impl Scores {
    /// Counts a sample as [`Engine::grade`](crate::Engine::grade) returned it.
    pub fn add(&mut self, graded: &Value) {
        let (samples, passed) = self.counts.entry(task_id(graded).unwrap_or_default()).or_default();
        *samples += 1;
        *passed += u64::from(graded["passed"] == true);
        if let Some((fuel, canonical)) = graded["fuel"].as_f64().zip(graded["canonical_fuel"].as_f64()) {
            self.log_fuel_ratios += (fuel / canonical).ln();
            self.compared += 1;
        }
    }

    /// How many samples there are.
    pub fn samples(&self) -> u64 {
        self.counts.values().map(|(samples, _)| samples).sum()
    }

    /// How many of them passed.
    pub fn passed(&self) -> u64 {
        self.counts.values().map(|(_, passed)| passed).sum()
    }

    /// How many problems have a sample. The scores are over those alone.
    pub fn attempted(&self) -> usize {
        self.counts.len()
    }

    /// How many problems of the file have none.
    pub fn unattempted(&self) -> usize {
        self.unattempted
    }

    /// The unbiased estimate of the chance that one of `k` samples passes (Chen et al., 2021), if every problem has
    /// at least `k`.
    pub fn pass_at(&self, k: u64) -> Option<f64> {
        // The chance that k samples, drawn one by one without putting any back, all fail.
        let none_passes = |n: u64, passed: u64| -> f64 {
            (0..k).map(|drawn| (n - passed).saturating_sub(drawn) as f64 / (n - drawn) as f64).product()
        };
        let each = self.counts.values().map(|&(n, passed)| (n >= k).then(|| 1.0 - none_passes(n, passed)));
        Some(each.sum::<Option<f64>>()? / self.counts.len() as f64).filter(|mean| k > 0 && mean.is_finite())
    }

    /// The geometric mean, over the samples that passed, of their fuel divided by the canonical solution's.
    pub fn fuel_ratio(&self) -> Option<f64> {
        (self.compared > 0).then(|| (self.log_fuel_ratios / self.compared as f64).exp())
    }
}
