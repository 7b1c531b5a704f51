//! Timestamps, deadlines and polling intervals.

use std::time::{Duration, Instant};

use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};

/// A timestamp in milliseconds since the Unix epoch. It is an integer in SQLite and an RFC 3339 string in JSON.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub i64);

impl Time {
    /// Returns the current time.
    pub fn now() -> Self {
        Self(jiff::Timestamp::now().as_millisecond())
    }

    /// Returns the time from `earlier` to `self`, or zero if `earlier` is later.
    pub fn get_duration_since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).try_into().unwrap_or(0))
    }

    /// Adds `duration`, saturating on overflow.
    pub fn get_later_by(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration.as_millis() as i64))
    }

    /// Subtracts `duration`, saturating on overflow.
    pub fn get_earlier_by(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(duration.as_millis() as i64))
    }

    /// Formats the time as `Jan 02 15:04:05` in the system's time zone.
    pub fn format_local(self) -> String {
        self.to_timestamp().to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%b %d %T").to_string()
    }

    /// Converts the time to a [`jiff::Timestamp`]. A value out of range becomes the epoch.
    pub fn to_timestamp(self) -> jiff::Timestamp {
        jiff::Timestamp::from_millisecond(self.0).unwrap_or_default()
    }
}

impl serde::Serialize for Time {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.to_timestamp())
    }
}

impl<'de> serde::Deserialize<'de> for Time {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let build_error = |_| serde::de::Error::custom(format!("`{text}` is not a time such as 2030-01-31T09:00:00Z"));
        Ok(Self(text.parse::<jiff::Timestamp>().map_err(build_error)?.as_millisecond()))
    }
}

impl ToSql for Time {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(parameter)
    }
}

impl FromSql for Time {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_i64().map(Self)
    }
}

/// The optional end of a wait, on the monotonic clock.
#[derive(Clone, Copy, Debug)]
pub struct Deadline(Option<Instant>);

impl Deadline {
    /// Creates a deadline `timeout` from now. `None` never expires.
    pub fn from_timeout(timeout: impl Into<Option<Duration>>) -> Self {
        Self(timeout.into().and_then(|timeout| Instant::now().checked_add(timeout)))
    }

    /// Returns whether the deadline has passed.
    pub fn has_expired(self) -> bool {
        self.0.is_some_and(|expiry| Instant::now() >= expiry)
    }
}

/// The intervals of a polling loop. They start short, for low latency, and grow so that a long wait uses little CPU.
pub struct PollBackoff {
    started_at: Instant,
    max_interval: Duration,
}

impl PollBackoff {
    /// Starts a backoff whose interval never exceeds `max_interval`.
    pub fn with_max_interval(max_interval: Duration) -> Self {
        Self { started_at: Instant::now(), max_interval }
    }

    /// Returns the time since the backoff started.
    pub fn get_elapsed(&self) -> Duration {
        self.started_at.elapsed()
    }

    /// Sleeps for an eighth of the elapsed time: at least 2 ms, and at most the maximum interval.
    pub fn sleep_until_next_poll(&self) {
        std::thread::sleep((self.get_elapsed() / 8).max(Duration::from_millis(2)).min(self.max_interval));
    }
}

/// Parses `30s`, `5m`, `1h30m`, `500ms`, or a bare number of seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let parsed = match text.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => text.parse::<jiff::SignedDuration>().ok().and_then(|signed| signed.try_into().ok()),
    };
    parsed.ok_or_else(|| "expected a duration such as 30s, 5m or 1h30m".into())
}

/// Formats a duration in its largest whole unit: `40s`, `5m`, `3h`, `2d`.
pub fn format_age(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..86400 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86400),
    }
}
