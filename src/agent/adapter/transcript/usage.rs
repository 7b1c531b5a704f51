//! Loads and sums token totals. `None` means that a total is unknown, never that it is zero.

use crate::agent::Agent;
use crate::agent::adapter::transcript::load_transcript_summary;
use crate::agent::adapter::transcript::summary::TokenUsage;
use crate::agent::profile::Profile;
use crate::common::error::Result;
use crate::context::app::AppContext;

/// Loads the token totals of the current conversation of `agent`.
pub fn load_token_usage(app: &AppContext, agent: &Agent, profile: &Profile) -> Result<Option<TokenUsage>> {
    Ok(load_transcript_summary(app, agent, profile)?.and_then(|summary| summary.tokens))
}

/// Returns the sum of `usages`, or `None` if `usages` is empty or any item is unknown.
pub fn compute_total_usage(usages: impl IntoIterator<Item = Option<TokenUsage>>) -> Option<TokenUsage> {
    usages.into_iter().reduce(|total, usage| Some(total?.add_usage(usage?))).flatten()
}
