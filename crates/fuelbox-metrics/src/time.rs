//! Times and lengths of time, as people write them.

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};

use crate::error::{Error, Result};

/// Reads a time for a filter: an age (`90s`, `15m`, `24h`, `7d`, `2w`), an RFC 3339 time, or a date with or
/// without a time of day, which is taken as UTC.
pub fn parse_time(text: &str) -> Result<Timestamp> {
    let text = text.trim();
    text.parse()
        .or_else(|_| Offset::UTC.to_timestamp(text.parse::<DateTime>()?))
        .ok()
        .or_else(|| Timestamp::now().checked_sub(parse_length(text)?).ok())
        .ok_or_else(|| {
            Error::Invalid(format!(
                "{text:?} is not a time; write an age such as 15m, 24h or 7d, a date such as 2026-01-31, \
                 or a time such as 2026-01-31T08:00:00Z"
            ))
        })
}

/// Reads a length of time such as `10m`. Months and years, whose lengths vary, are not accepted.
pub(crate) fn parse_length(text: &str) -> Option<SignedDuration> {
    let span: Span = text.to_ascii_lowercase().parse().ok()?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok().map(SignedDuration::abs)
}
