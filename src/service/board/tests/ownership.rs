//! Who may claim, start and reassign a card.

use crate::service::board::claim::claim_card;
use crate::service::board::tests::*;

#[test]
fn claim_move_and_edit_by_agent_on_human_card_fail() {
    let board = TestBoard::new();
    let agent = board.create_context("api");
    for patch in [json!({"owner": {"set": "human"}}), json!({"owner_type": "human"})] {
        let id = add_to_column(&board.create_user_context(), "a", "todo", patch);
        assert_error(claim_card(&agent, &parse_id(&id)), 3, "CARD_NOT_AVAILABLE");
        assert_error(try_move(&agent, &id, "doing"), 3, "CARD_NOT_AVAILABLE");
        assert_error(try_edit(&agent, &id, json!({"owner": {"set": "api"}})), 3, "CARD_OWNED_BY_HUMAN");
    }
}

#[test]
fn claim_card_when_repeated_logs_one_claim() {
    let board = TestBoard::new();
    let agent = board.create_context("api");
    let id = add_to_column(&board.create_user_context(), "a", "backlog", json!({}));
    claim_card(&agent, &parse_id(&id)).unwrap();
    claim_card(&agent, &parse_id(&id)).unwrap();
    try_move(&agent, &id, "doing").unwrap();
    assert_eq!(read_log_lines(&agent, &id)[1..], ["api: claimed: backlog -> doing, with no gate"]);
}

#[test]
fn claim_and_move_on_card_of_other_agent_fail() {
    let board = TestBoard::new();
    let id = add_todo(&board.create_user_context(), "a");
    claim_card(&board.create_context("api"), &parse_id(&id)).unwrap();
    let other_agent = board.create_context("web");
    for result in [claim_card(&other_agent, &parse_id(&id)), try_move(&other_agent, &id, "doing")] {
        assert!(assert_error(result, 3, "CARD_NOT_AVAILABLE").contains("belongs to `api`"));
    }
}

#[test]
fn claim_card_in_review_fails() {
    let board = TestBoard::new();
    let id = add_to_column(&board.create_user_context(), "a", "review", json!({}));
    let result = claim_card(&board.create_context("api"), &parse_id(&id));
    assert!(assert_error(result, 3, "CARD_NOT_AVAILABLE").contains("it is in review"));
}

#[test]
fn move_card_back_to_doing_by_reviewer_keeps_owner() {
    let board = TestBoard::new();
    let patch = json!({"owner": {"set": "other"}, "reviewer": {"set": "web"}});
    let id = add_to_column(&board.create_user_context(), "a", "review", patch);
    let card = try_move(&board.create_context("web"), &id, "doing").unwrap();
    assert_eq!(card.owner.unwrap().as_str(), "other");
}
