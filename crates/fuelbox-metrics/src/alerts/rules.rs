//! The rules that say when to raise an alert, and the file that changes them.

use std::collections::BTreeMap;
use std::fmt;
use std::io::ErrorKind;

use jiff::SignedDuration;
use serde::Deserialize;
use ureq::http::Uri;

use super::AlertKind;
use super::evaluator::{RECENT_EXECUTIONS, RECENT_FAILURES};
use crate::Location;
use crate::error::{Error, Result};
use crate::time::parse_duration;

const MAX_FILE_BYTES: u64 = 64 * 1024;
const MAX_WINDOW: SignedDuration = SignedDuration::from_hours(365 * 24);

/// When to raise alerts, and where to send them. The default has one rule of each kind, and no webhook.
///
/// `Debug` never shows the webhook, whose address is often a secret.
#[derive(Clone)]
pub struct Rules {
    pub(super) rules: Vec<Rule>,
    pub(super) webhook: Option<Uri>,
}

#[derive(Debug, Clone)]
pub(super) struct Rule {
    pub(super) name: String,
    pub(super) window: SignedDuration,
    pub(super) condition: Condition,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Condition {
    RecurringFailure { count: u64 },
    FailureRate { percent: f64, min_executions: u64 },
    NearLimit { percent: f64 },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RulesFile {
    webhook: Option<String>,
    #[serde(default)]
    rules: BTreeMap<String, RuleConfig>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleConfig {
    kind: Option<String>,
    enabled: Option<bool>,
    window: Option<String>,
    count: Option<u64>,
    percent: Option<f64>,
    min_executions: Option<u64>,
}

impl Rules {
    /// Parses the text of a rules file. The file can change the default rules and add others.
    pub fn parse(text: &str) -> Result<Self> {
        let RulesFile { webhook, mut rules } = toml::from_str(text).map_err(|error| {
            // The error's `Display` quotes the offending line, which may contain the webhook's URL. Only the
            // line number and the message are reported.
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            Error::Invalid(format!("line {}: {}", before.matches('\n').count() + 1, error.message()))
        })?;
        for kind in [AlertKind::RecurringFailure, AlertKind::FailureRate, AlertKind::NearLimit] {
            rules.entry(kind.to_string()).or_default();
        }
        let mut enabled = Vec::new();
        for (name, entry) in rules {
            let rule = entry
                .into_rule(&name)
                .map_err(|problem| Error::Invalid(format!("rule {name:?}: {problem}")))?;
            if let Some(rule) = rule {
                enabled.push(rule);
            }
        }
        Ok(Self { rules: enabled, webhook: webhook.as_deref().map(parse_webhook).transpose()? })
    }

    /// Loads the rules that a recorder for this location follows.
    ///
    /// If the location was read from the environment and `FUELBOX_ALERTS` was set, they come from the file
    /// that it named. Otherwise they come from `alerts.toml` in the data folder, or are the defaults if that
    /// is missing.
    pub fn load(location: &Location) -> Result<Self> {
        let path = location.rules_file.clone().unwrap_or_else(|| location.data_dir.join("alerts.toml"));
        let rules = match fuelbox_text::read_settings(&path, MAX_FILE_BYTES) {
            Ok(text) => Self::parse(&text).map_err(|error| error.to_string()),
            Err(error) => match (error.kind(), &location.rules_file) {
                (ErrorKind::NotFound | ErrorKind::NotADirectory, None) => Ok(Self::default()),
                _ => Err(error.to_string()),
            },
        };
        rules.map_err(|cause| {
            Error::Invalid(format!("cannot use the alert rules in {}: {cause}", path.display()))
        })
    }
}

impl Default for Rules {
    fn default() -> Self {
        Self::parse("").expect("the default rules are valid")
    }
}

impl fmt::Debug for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rules").field("rules", &self.rules).finish_non_exhaustive()
    }
}

impl RuleConfig {
    /// Validates the entry and fills in its defaults. Returns `None` for a rule that is disabled.
    fn into_rule(mut self, name: &str) -> Result<Option<Rule>, String> {
        let condition = match AlertKind::from_name(self.kind.as_deref().unwrap_or(name)) {
            Some(AlertKind::RecurringFailure) => Condition::RecurringFailure {
                count: count("count", self.count.take().unwrap_or(5), RECENT_FAILURES)?,
            },
            Some(AlertKind::FailureRate) => Condition::FailureRate {
                percent: percent(self.percent.take().unwrap_or(50.0))?,
                min_executions: count(
                    "min_executions",
                    self.min_executions.take().unwrap_or(20),
                    RECENT_EXECUTIONS,
                )?,
            },
            Some(AlertKind::NearLimit) => {
                Condition::NearLimit { percent: percent(self.percent.take().unwrap_or(90.0))? }
            }
            _ => return Err("its kind must be recurring_failure, failure_rate or near_limit".into()),
        };
        // The keys that apply to this kind were taken above, so any that remains is a mistake.
        let unused = [
            self.count.map(|_| "count"),
            self.percent.map(|_| "percent"),
            self.min_executions.map(|_| "min_executions"),
        ];
        if let Some(key) = unused.into_iter().flatten().next() {
            return Err(format!("a rule of its kind has no {key}"));
        }
        let window = parse_duration(self.window.as_deref().unwrap_or("10m"))
            .filter(|window| (SignedDuration::from_secs(1)..=MAX_WINDOW).contains(window))
            .ok_or("window must be a length of time from 1s to 365d, such as 10m")?;
        Ok(self.enabled.unwrap_or(true).then(|| Rule { name: name.to_owned(), window, condition }))
    }
}

fn count(key: &str, value: u64, max: u64) -> Result<u64, String> {
    if (1..=max).contains(&value) { Ok(value) } else { Err(format!("{key} must be from 1 to {max}")) }
}

fn percent(value: f64) -> Result<f64, String> {
    if value > 0.0 && value <= 100.0 {
        Ok(value)
    } else {
        Err("percent must be above 0 and at most 100".into())
    }
}

fn parse_webhook(text: &str) -> Result<Uri> {
    let invalid = || Error::Invalid("webhook must be an http:// or https:// URL".into());
    let uri: Uri = text.trim().parse().map_err(|_| invalid())?;
    match uri.scheme_str() {
        Some("https") if !cfg!(feature = "tls") => Err(Error::missing_feature("an https:// webhook", "tls")),
        Some("http" | "https") if uri.host().is_some() => Ok(uri),
        _ => Err(invalid()),
    }
}
