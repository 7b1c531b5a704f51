//! Parses the `reason` setting of a screen rule.
//!
//! The setting is a label for display, but a few values are also keywords that affect decisions. They are recognized
//! once, when the profile is loaded, so that no other code depends on the label's text.

use serde::Deserialize;

/// A value of `reason` that affects decisions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReasonKeyword {
    Trust,
    Interrupted,
    Error,
    RateLimit,
    Retrying,
}

/// The parsed `reason` of a screen rule.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "String")]
pub struct RuleReason {
    /// The text to display, which can be empty.
    pub label: String,
    pub keyword: Option<ReasonKeyword>,
}

impl From<String> for RuleReason {
    fn from(label: String) -> Self {
        let keyword = match label.as_str() {
            "interrupted" => Some(ReasonKeyword::Interrupted),
            "error" => Some(ReasonKeyword::Error),
            "rate limit" => Some(ReasonKeyword::RateLimit),
            "retrying" => Some(ReasonKeyword::Retrying),
            other if other.starts_with("trust") => Some(ReasonKeyword::Trust),
            _ => None,
        };
        Self { label, keyword }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn from_each_label_returns_its_keyword() {
        for (label, expected) in [
            ("trust", Some(ReasonKeyword::Trust)),
            ("trust this directory", Some(ReasonKeyword::Trust)),
            ("interrupted", Some(ReasonKeyword::Interrupted)),
            ("error", Some(ReasonKeyword::Error)),
            ("rate limit", Some(ReasonKeyword::RateLimit)),
            ("retrying", Some(ReasonKeyword::Retrying)),
            ("permission", None),
            ("", None),
        ] {
            assert_eq!(RuleReason::from(label.to_owned()).keyword, expected, "{label:?}");
        }
    }
}
