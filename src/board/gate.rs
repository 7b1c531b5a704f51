//! Selects and evaluates a gate: the checklist that a card must pass to enter a column.
//!
//! These functions are pure. The caller verifies the evidence and passes the results in.

use serde::{Deserialize, Serialize};

use crate::board::{Card, CardStatus, CardType, GateItem};
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::text::format_count;

define_error_codes! {
    /// An acknowledged item index is out of range for the gate.
    GATE_ITEM_NOT_FOUND: Usage,
}

const TESTS_PASS_ITEM: &str = "Tests and lint pass";

/// Where a gate is defined, in order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum GateSource {
    Card,
    Type,
    Worker,
    Column,
    BuiltIn,
}

/// The checklist that applies to one card's move into one column.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Gate {
    /// The column that the gate leads into.
    pub status: CardStatus,
    pub source: GateSource,
    /// Why this gate applies, for display.
    #[serde(rename = "why")]
    pub reason: String,
    pub items: Vec<GateItem>,
}

/// The gates that the user has configured for one card's move into one column, by scope.
#[derive(Clone, Debug, Default)]
pub struct ConfiguredGates {
    pub type_items: Option<Vec<GateItem>>,
    pub worker_items: Option<Vec<GateItem>>,
    pub column_items: Option<Vec<GateItem>>,
}

/// The evidence that inspan can verify for a card.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VerifiableEvidence {
    /// The card's workspace has no branch of its own.
    Nothing,
    /// The card has a branch, but no check.
    Merge,
    MergeAndCheck,
}

/// Selects the gate for a move of `card` to the column `target`.
///
/// `detect_evidence` is called only if the gate depends on it, because it needs more than the project's database.
pub fn resolve_gate(
    card: &Card,
    target: &CardStatus,
    configured: ConfiguredGates,
    detect_evidence: impl FnOnce() -> Result<VerifiableEvidence>,
) -> Result<Gate> {
    let (source, reason, items) = if let Some(items) = card.gates.get(target) {
        (GateSource::Card, "set on this card".into(), items.clone())
    } else if let Some(items) = configured.type_items {
        (GateSource::Type, format!("configured for {} cards", card.kind), items)
    } else if let Some(items) = configured.worker_items
        && let Some(owner) = &card.owner
    {
        (GateSource::Worker, format!("configured for worker `{owner}`"), items)
    } else if let Some(items) = configured.column_items {
        (GateSource::Column, "configured for the column".into(), items)
    } else {
        // A direct move to verified needs the same evidence as a move to done.
        let needs_evidence =
            card.kind == CardType::Code && !card.captured && target.is_finished() && !card.status.is_finished();
        let evidence = if needs_evidence { detect_evidence()? } else { VerifiableEvidence::Nothing };
        return Ok(build_default_gate(card.kind, target, evidence));
    };
    Ok(Gate { status: target.clone(), source, reason, items })
}

/// Builds the built-in gate. The evidence items replace the manual items for done, and follow those for verified.
fn build_default_gate(kind: CardType, target: &CardStatus, evidence: VerifiableEvidence) -> Gate {
    let evidence_items = match evidence {
        VerifiableEvidence::Nothing => Vec::new(),
        VerifiableEvidence::Merge => vec![GateItem::Merged, GateItem::Manual(TESTS_PASS_ITEM.into())],
        VerifiableEvidence::MergeAndCheck => vec![GateItem::Merged, GateItem::CheckPassed],
    };
    let has_branch = evidence != VerifiableEvidence::Nothing;
    let manual_items = if has_branch && *target == CardStatus::Done { &[] } else { get_built_in_items(kind, target) };
    let qualifier = if has_branch { " on a branch of their own" } else { "" };
    Gate {
        status: target.clone(),
        source: GateSource::BuiltIn,
        reason: format!("built in for {kind} cards{qualifier}"),
        items: manual_items.iter().map(|&text| GateItem::Manual(text.into())).chain(evidence_items).collect(),
    }
}

fn get_built_in_items(kind: CardType, target: &CardStatus) -> &'static [&'static str] {
    let is_code = kind == CardType::Code;
    let is_trigger = kind.is_trigger();
    match target {
        CardStatus::Doing if is_trigger => &["The card says what the trigger is", "It is armed and watched"],
        CardStatus::Doing => &["The scope is clear", "It has an owner"],
        CardStatus::Review if is_trigger => &["It fired, and the evidence is on the card"],
        CardStatus::Review => &["The findings are written up", "It is ready for someone else to look at"],
        CardStatus::Done if is_trigger => &["It was handled or stood down, and the card says why"],
        CardStatus::Done if is_code => &["It is implemented and merged", TESTS_PASS_ITEM],
        CardStatus::Done => &["The card records the outcome, and why it is closed"],
        CardStatus::Verified if is_code => {
            &["CI is green", "It is deployed", "It works in production", "Nothing regressed"]
        }
        CardStatus::Verified => &["The outcome still holds"],
        _ => &[],
    }
}

/// The manual items of a gate that the caller confirms.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Acknowledgement {
    /// The items at these zero-based indexes.
    Items(Vec<usize>),
    All,
}

impl Acknowledgement {
    /// Confirms no item.
    pub const NONE: Self = Self::Items(Vec::new());
}

/// The result of verifying one evidence item. `Err` contains the reason why the item is not met.
pub type VerificationResult = Result<(), String>;

/// The result for each kind of evidence item.
#[derive(Clone, Debug)]
pub struct VerificationResults {
    pub check_passed: VerificationResult,
    pub merged: VerificationResult,
    pub pull_request_green: VerificationResult,
    pub pull_request_merged: VerificationResult,
}

impl VerificationResults {
    /// Creates results in which every item fails with `reason`.
    pub fn from_failure_reason(reason: &str) -> Self {
        Self {
            check_passed: Err(reason.into()),
            merged: Err(reason.into()),
            pull_request_green: Err(reason.into()),
            pull_request_merged: Err(reason.into()),
        }
    }

    /// Returns the result for `item`, or `None` if it is a manual item.
    fn get_result(&self, item: &GateItem) -> Option<&VerificationResult> {
        match item {
            GateItem::Manual(_) => None,
            GateItem::CheckPassed => Some(&self.check_passed),
            GateItem::Merged => Some(&self.merged),
            GateItem::PullRequestGreen => Some(&self.pull_request_green),
            GateItem::PullRequestMerged => Some(&self.pull_request_merged),
        }
    }
}

impl Gate {
    /// Returns whether every item is met. Fails if `acknowledgement` has an index that is out of range.
    pub fn is_passed(&self, acknowledgement: &Acknowledgement, results: &VerificationResults) -> Result<bool> {
        Ok(!self.evaluate_items(acknowledgement, results)?.contains(&false))
    }

    /// Returns whether each item is met.
    fn evaluate_items(&self, acknowledgement: &Acknowledgement, results: &VerificationResults) -> Result<Vec<bool>> {
        if let Acknowledgement::Items(indexes) = acknowledgement
            && let Some(index) = indexes.iter().find(|&&index| index >= self.items.len())
        {
            let item_count = format_count(self.items.len(), "item");
            let message =
                format!("the `{}` gate has {item_count}, numbered from 0, so there is no item {index}", self.status);
            return Err(Diagnostic::new(GATE_ITEM_NOT_FOUND, message).into());
        }
        let is_item_met = |(index, item)| match (results.get_result(item), acknowledgement) {
            (Some(result), _) => result.is_ok(),
            (None, Acknowledgement::Items(indexes)) => indexes.contains(&index),
            (None, Acknowledgement::All) => true,
        };
        Ok(self.items.iter().enumerate().map(is_item_met).collect())
    }

    /// Returns whether the gate has an item that inspan verifies.
    pub fn needs_evidence(&self) -> bool {
        self.items.iter().any(GateItem::is_evidence)
    }

    /// Formats one line for each item, with its index, a checkbox and the result of its verification.
    pub fn format_checklist(&self, acknowledgement: &Acknowledgement, results: &VerificationResults) -> Result<String> {
        let mut lines = Vec::new();
        for (index, (item, is_met)) in self.items.iter().zip(self.evaluate_items(acknowledgement, results)?).enumerate()
        {
            let checkbox = if is_met { "[x]" } else { "[ ]" };
            let suffix = match results.get_result(item) {
                Some(Ok(())) => " (evidence)".into(),
                Some(Err(reason)) => format!(" (evidence): {reason}"),
                None => String::new(),
            };
            lines.push(format!("  {index} {checkbox} {}{suffix}", item.as_str()));
        }
        Ok(lines.join("\n"))
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;
    use crate::board::fixture::build_test_card;

    fn resolve_items(card: &Card, target: CardStatus, evidence: VerifiableEvidence) -> Vec<GateItem> {
        resolve_gate(card, &target, ConfiguredGates::default(), || Ok(evidence)).unwrap().items
    }

    #[test]
    fn resolve_gate_without_settings_returns_checklist_of_card_type() {
        assert_eq!(CardType::VARIANTS.len(), 10);
        for &kind in CardType::VARIANTS {
            let card = Card { kind, ..build_test_card("a") };
            let item_counts = ["backlog", "todo", "doing", "review", "done", "verified", "discarded"]
                .map(|target| resolve_items(&card, target.parse().unwrap(), VerifiableEvidence::Nothing).len());
            let expected = match kind {
                CardType::Code => [0, 0, 2, 2, 2, 4, 0],
                CardType::Tripwire | CardType::Watch => [0, 0, 2, 1, 1, 1, 0],
                _ => [0, 0, 2, 2, 1, 1, 0],
            };
            assert_eq!(item_counts, expected, "{kind}");
        }
    }

    #[test]
    fn resolve_gate_with_branch_requires_evidence_only_for_unfinished_code_task() {
        let count_evidence_items = |card: Card, target| {
            resolve_items(&card, target, VerifiableEvidence::MergeAndCheck)
                .iter()
                .filter(|item| item.is_evidence())
                .count()
        };
        assert_eq!(count_evidence_items(build_test_card("a"), CardStatus::Done), 2);
        assert_eq!(count_evidence_items(build_test_card("a"), CardStatus::Verified), 2);
        assert_eq!(
            count_evidence_items(Card { status: CardStatus::Done, ..build_test_card("a") }, CardStatus::Verified),
            0
        );
        assert_eq!(count_evidence_items(Card { captured: true, ..build_test_card("a") }, CardStatus::Done), 0);
        assert_eq!(count_evidence_items(Card { kind: CardType::Doc, ..build_test_card("a") }, CardStatus::Done), 0);
    }
}
