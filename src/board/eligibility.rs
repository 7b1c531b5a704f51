//! The pure rules for whether pickup or dispatch may start a card.

use std::time::Duration;

use crate::board::destructive::contains_destructive_command;
use crate::board::tags::has_tag;
use crate::board::title::strip_phrase_prefix;
use crate::board::{Card, CardStatus, OwnerType};
use crate::common::time::Time;

/// The tag of a card that dispatch has claimed. Pickup gives no card to the owner of such a card.
pub(super) const DISPATCHED_TAG: &str = "dispatched";

const MAX_INACTIVE_DURATION: Duration = Duration::from_hours(7 * 24);
const PICKUP_RETRY_DELAY: Duration = Duration::from_hours(2);
const TRIAL_TITLE_PREFIXES: &str = "probe|temp|test|canary|tripwire|armed watch";

/// Returns whether dispatch has assigned the card. Its owner then has the name of its workspace.
pub fn is_claimed_by_dispatch(card: &Card) -> bool {
    has_tag(&card.tags, DISPATCHED_TAG) && card.owner.is_some() && card.owner == card.workspace
}

/// Returns why neither pickup nor dispatch starts the card, for display, or `None` if the card is ready.
pub fn find_not_ready_reason(card: &Card, is_blocked: bool) -> Option<&'static str> {
    find_first_reason([
        (card.status != CardStatus::Todo || card.archived_at.is_some(), "it is not in todo"),
        (card.owner_type == OwnerType::Human, "its owner type is `human`"),
        (card.kind.is_trigger(), "it is a tripwire or a watch"),
        (card.captured, "it is a captured prompt"),
        (card.has_needs_you_tag(), "it is tagged needs:you"),
        (is_blocked, "it is blocked"),
    ])
}

/// Returns why pickup does not give the card to its idle owner, for display, or `None` if it does.
pub fn find_pickup_skip_reason(card: &Card, is_blocked: bool, now: Time) -> Option<&'static str> {
    if let Some(reason) = find_not_ready_reason(card, is_blocked) {
        return Some(reason);
    }
    let is_inactive = now.get_duration_since(card.updated_at) > MAX_INACTIVE_DURATION;
    let was_claimed_recently = card.claimed_at.is_some_and(|time| now.get_duration_since(time) < PICKUP_RETRY_DELAY);
    let has_trial_title = strip_phrase_prefix(&card.title, TRIAL_TITLE_PREFIXES).is_some();
    find_first_reason([
        (card.owner.is_none(), "it has no owner"),
        (is_claimed_by_dispatch(card), "it waits for `inspan board dispatch`"),
        (is_inactive, "it was not updated for 7 days"),
        (was_claimed_recently, "it was claimed in the last 2 hours"),
        (has_trial_title, "its title starts like that of a trial card"),
        (contains_destructive_command(card), "it names a destructive command"),
    ])
}

fn find_first_reason(rules: impl IntoIterator<Item = (bool, &'static str)>) -> Option<&'static str> {
    rules.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::board::CardType;
    use crate::board::fixture::*;

    /// The title resembles a trial title and a destructive command, but is neither.
    fn build_ready_card() -> Card {
        build_test_card("Testing: push the fix, then confirm -r works")
    }

    fn is_skipped_at_hour(card: &Card, hour: i64) -> bool {
        find_pickup_skip_reason(card, false, get_time_after_hours(hour)).is_some()
    }

    #[test]
    fn find_pickup_skip_reason_after_seven_days_returns_reason() {
        assert!(!is_skipped_at_hour(&build_ready_card(), 168));
        assert!(is_skipped_at_hour(&build_ready_card(), 169));
    }

    #[test]
    fn find_pickup_skip_reason_within_two_hours_of_claim_returns_reason() {
        let card = Card { claimed_at: Some(Time(0)), ..build_ready_card() };
        assert!(is_skipped_at_hour(&card, 1));
        assert!(!is_skipped_at_hour(&card, 2));
    }

    #[test]
    fn find_pickup_skip_reason_with_ineligible_card_returns_reason() {
        assert!(find_pickup_skip_reason(&build_ready_card(), true, Time(0)).is_some());
        for card in [
            Card { status: CardStatus::Backlog, ..build_ready_card() },
            Card { owner: None, ..build_ready_card() },
            Card { owner_type: OwnerType::Human, ..build_ready_card() },
            Card { kind: CardType::Watch, ..build_ready_card() },
            Card { kind: CardType::Tripwire, ..build_ready_card() },
            Card { captured: true, ..build_ready_card() },
            Card { tags: vec!["needs:you".into()], ..build_ready_card() },
            build_test_card("Probe: is pickup on"),
        ] {
            assert!(is_skipped_at_hour(&card, 0), "{card:?}");
        }
    }

    #[test]
    fn find_pickup_skip_reason_with_destructive_command_returns_reason() {
        for text in ["git push origin -f", "Force-push it", "git reset --hard", "rm -v -fr build", "DROP TABLE users"] {
            assert!(is_skipped_at_hour(&Card { description: text.into(), ..build_ready_card() }, 0), "{text}");
        }
    }
}
