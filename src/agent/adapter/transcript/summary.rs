//! The data that is extracted from a transcript of any format.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::common::time::Time;

/// The maximum amount by which a file's modification time lags behind [`Time::now`], which has a finer resolution.
pub(super) const MAX_MTIME_LAG: Duration = Duration::from_millis(100);

/// Token counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TokenUsage {
    /// Input tokens that were not read from a cache.
    pub input: u64,
    /// Input tokens that were read from a cache.
    pub cached: u64,
    /// Output tokens, including reasoning.
    pub output: u64,
}

impl TokenUsage {
    /// Returns the saturating sum of `self` and `other`.
    pub fn add_usage(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            cached: self.cached.saturating_add(other.cached),
            output: self.output.saturating_add(other.output),
        }
    }
}

/// The last reply and the totals of one conversation.
#[derive(Debug, Default)]
pub struct TranscriptSummary {
    pub reply: Option<String>,
    pub tokens: Option<TokenUsage>,
    /// The transcript contains a prompt. Valid only for Gemini CLI; the other assistants report this through hooks.
    pub has_prompt: bool,
    /// `reply` follows the last prompt. Valid only for Gemini CLI.
    pub is_answered: bool,
    pub(super) modified_at: Time,
}

impl TranscriptSummary {
    /// Returns whether the transcript was last modified before `time`.
    pub fn ends_before(&self, time: Time) -> bool {
        time.get_duration_since(self.modified_at) > MAX_MTIME_LAG
    }
}

/// Returns the modification time in `metadata`.
pub(super) fn get_modified_time(metadata: &Metadata) -> Time {
    Time(metadata.mtime().saturating_mul(1000) + metadata.mtime_nsec() / 1_000_000)
}
