//! One item of a gate's checklist, and its stored text.

use serde::{Deserialize, Serialize};

use crate::board::limits::MAX_TITLE_LENGTH;
use crate::common::text::format_excerpt;

/// A condition that a card must meet to enter a column.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum GateItem {
    /// A statement that the caller acknowledges, and inspan does not verify.
    Manual(String),
    /// The latest check of the card's commit passed.
    CheckPassed,
    /// The card's commit is on its target branch.
    Merged,
    /// The card's commit is part of a pull request whose checks have passed.
    PullRequestGreen,
    /// The card's commit is part of a pull request that the forge has merged.
    PullRequestMerged,
}

impl GateItem {
    /// Returns whether inspan verifies the item itself.
    pub fn is_evidence(&self) -> bool {
        !matches!(self, Self::Manual(_))
    }

    /// Returns whether only a pull request can meet the item.
    pub fn needs_pull_request(&self) -> bool {
        matches!(self, Self::PullRequestGreen | Self::PullRequestMerged)
    }

    /// Returns the text that is displayed and stored.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Manual(text) => text,
            Self::CheckPassed => "check passed",
            Self::Merged => "merged",
            Self::PullRequestGreen => "pull request green",
            Self::PullRequestMerged => "pull request merged",
        }
    }
}

impl From<String> for GateItem {
    fn from(text: String) -> Self {
        let text = format_excerpt(&text, MAX_TITLE_LENGTH);
        let keyword = text.replace(['-', '_'], " ");
        [Self::CheckPassed, Self::Merged, Self::PullRequestGreen, Self::PullRequestMerged]
            .into_iter()
            .find(|item| item.as_str().eq_ignore_ascii_case(&keyword))
            .unwrap_or(Self::Manual(text))
    }
}

impl From<GateItem> for String {
    fn from(item: GateItem) -> Self {
        item.as_str().into()
    }
}
