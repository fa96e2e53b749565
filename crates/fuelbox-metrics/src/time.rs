//! Parses times and durations as people write them.

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};

use crate::error::{Error, Result};

/// Parses a time for a filter. It may be an age (`90s`, `15m`, `24h`, `7d`, `2w`), an RFC 3339 time, or a
/// date with or without a time of day, which is taken as UTC.
pub fn parse_time(text: &str) -> Result<Timestamp> {
    let text = text.trim();
    if let Ok(time) = text.parse::<Timestamp>() {
        return Ok(time);
    }
    if let Ok(civil) = text.parse::<DateTime>()
        && let Ok(time) = Offset::UTC.to_timestamp(civil)
    {
        return Ok(time);
    }
    if let Some(age) = parse_duration(text)
        && let Ok(time) = Timestamp::now().checked_sub(age)
    {
        return Ok(time);
    }
    Err(Error::Invalid(format!(
        "{text:?} is not a time; write an age such as 15m, 24h or 7d, a date such as 2026-01-31, \
         or a time such as 2026-01-31T08:00:00Z"
    )))
}

/// Parses a duration such as `10m`. Months and years are not accepted, because their lengths vary.
pub(crate) fn parse_duration(text: &str) -> Option<SignedDuration> {
    let span: Span = text.to_ascii_lowercase().parse().ok()?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok().map(SignedDuration::abs)
}
