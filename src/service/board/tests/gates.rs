//! Gates, reviewers and the limit of one card in doing.

use crate::board::{CardType, GateItem};
use crate::service::board::archive::archive_cards;
use crate::service::board::check::{CheckCardRequest, check_card};
use crate::service::board::gates::{GateTarget, ListCardGatesRequest, SetGateRequest, list_card_gates, set_gate};
use crate::service::board::tests::*;

fn try_set_done_gate(context: &RequestContext, target: &GateTarget, items: Option<&[&str]>) -> Result<()> {
    let items = items.map(|items| items.iter().map(|&text| GateItem::from(text.to_owned())).collect());
    set_gate(context, SetGateRequest { status: CardStatus::Done, target: target.clone(), items })
}

/// Lists the targets that apply to the doc card API-1, from the lowest precedence to the highest.
fn list_gate_targets() -> [(GateTarget, &'static str); 4] {
    [
        (GateTarget::Column, "column"),
        (GateTarget::Worker("API".parse().unwrap()), "worker"),
        (GateTarget::Type(CardType::Doc), "type"),
        (GateTarget::Card(parse_id("api-1")), "card"),
    ]
}

/// Adds API-1 in review, with the owner `api` and the reviewer `web`.
fn add_card_in_review(context: &RequestContext) -> String {
    add_to_column(context, "a", "review", json!({"owner": {"set": "api"}, "reviewer": {"set": "web"}}))
}

#[test]
fn move_card_only_with_every_item_acknowledged_passes_gate() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    let id = add_todo(&user, "a");
    let move_with_items = |indexes: &[usize]| {
        let acknowledgement = Acknowledgement::Items(indexes.into());
        run_move(&user, MoveCardRequest { acknowledgement, ..build_move_request(&id, "doing") })
    };
    assert_error(move_with_items(&[]), 3, "GATE_NOT_PASSED");
    assert_error(move_with_items(&[1]), 3, "GATE_NOT_PASSED");
    assert_error(move_with_items(&[0, 1, 2]), 2, "GATE_ITEM_NOT_FOUND");
    assert_eq!(move_with_items(&[0, 1]).unwrap().status, CardStatus::Doing);
}

#[test]
fn move_card_with_force_logs_the_caller() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    let id = add_todo(&user, "a");
    try_move(&user, &id, "done").unwrap();
    force_move(&board.create_context("api"), &id, "verified");
    assert_eq!(read_log_lines(&user, &id)[2], "api: done -> verified; forced by api");
}

#[test]
fn execute_card_move_after_concurrent_edit_fails() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    let id = add_todo(&user, "a");
    let plan = plan_card_move(&user, build_move_request(&id, "doing")).unwrap();
    try_edit(&user, &id, json!({"title": "b"})).unwrap();
    assert_error(execute_card_move(&user, plan), 3, "CARD_CHANGED_CONCURRENTLY");
}

#[test]
fn execute_card_move_after_concurrent_move_to_same_column_reports_no_move() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    let id = add_todo(&user, "a");
    let plan = plan_card_move(&user, build_move_request(&id, "doing")).unwrap();
    force_move(&user, &id, "doing");
    assert!(!execute_card_move(&user, plan).unwrap().is_moved);
}

#[test]
fn list_card_gates_with_several_gates_set_returns_highest_precedence() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    let id = add_to_column(&user, "a", "todo", json!({"type": "doc", "owner": {"set": "api"}}));
    let get_done_gate = || {
        let request =
            ListCardGatesRequest { id: parse_id(&id), status: Some(CardStatus::Done), include_checklist: false };
        json!(list_card_gates(&user, request).unwrap()[0])
    };
    for (target, source) in list_gate_targets() {
        try_set_done_gate(&user, &target, Some(&[source])).unwrap();
        let gate = get_done_gate();
        assert_eq!((&gate["source"], &gate["items"]), (&json!(source), &json!([source])));
    }
    for (target, source) in list_gate_targets().into_iter().rev() {
        assert_eq!(get_done_gate()["source"], source);
        try_set_done_gate(&user, &target, None).unwrap();
    }
    assert_eq!(get_done_gate()["source"], "built-in");
}

#[test]
fn set_gate_by_agent_fails_for_every_target() {
    let board = TestBoard::new();
    let agent = board.create_context("api");
    add_todo(&agent, "a");
    for (target, _) in list_gate_targets() {
        assert_error(try_set_done_gate(&agent, &target, Some(&[])), 3, "USER_ONLY_OPERATION");
    }
}

#[test]
fn set_gate_for_unknown_worker_warns() {
    let board = TestBoard::new();
    let target = GateTarget::Worker("apii".parse().unwrap());
    try_set_done_gate(&board.create_user_context(), &target, Some(&["X"])).unwrap();
    assert_eq!(assert_warning(&board, "BOARD_AGENT_UNKNOWN"), "no agent is named `apii` yet");
}

#[test]
fn check_card_with_command_by_agent_fails() {
    let board = TestBoard::new();
    let agent = board.create_context("api");
    let request = CheckCardRequest { id: parse_id(&add_todo(&agent, "a")), command: Some("true".into()) };
    assert_error(check_card(&agent, request), 3, "USER_ONLY_OPERATION");
}

#[test]
fn add_card_with_owner_as_reviewer_fails() {
    let board = TestBoard::new();
    let patch = json!({"owner": {"set": "api"}, "reviewer": {"set": "API"}});
    assert_error(try_add(&board.create_user_context(), "a", "todo", patch), 2, "CARD_OWNER_IS_REVIEWER");
}

#[test]
fn move_card_to_finished_column_succeeds_only_for_reviewer() {
    let board = TestBoard::new();
    let id = add_card_in_review(&board.create_user_context());
    for (caller, target) in [("api", "done"), ("api", "verified"), ("human", "done")] {
        let result = try_move(&board.create_context(caller), &id, target);
        assert!(assert_error(result, 3, "CARD_REVIEWER_REQUIRED").contains("`web`"));
    }
    try_move(&board.create_context("web"), &id, "done").unwrap();
}

#[test]
fn edit_card_by_owner_cannot_remove_reviewer() {
    let board = TestBoard::new();
    let id = add_card_in_review(&board.create_user_context());
    let result = try_edit(&board.create_context("api"), &id, json!({"reviewer": "clear"}));
    assert_error(result, 3, "CARD_REVIEWER_CHANGE_DENIED");
}

#[test]
fn move_card_to_done_by_author_as_reviewer_needs_force() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    let author = board.create_context("api");
    let id = add_card_in_review(&user);
    try_edit(&user, &id, json!({"owner": "clear", "reviewer": {"set": "api"}})).unwrap();
    assert_error(try_move(&author, &id, "done"), 3, "CARD_REVIEWER_IS_AUTHOR");
    force_move(&author, &id, "done");
}

#[test]
fn move_card_to_doing_with_other_card_there_needs_override() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    let patch = json!({"owner": {"set": "api"}});
    add_to_column(&user, "a", "doing", patch.clone());
    let id = add_to_column(&user, "b", "todo", patch.clone());
    assert_error(try_move(&user, &id, "doing"), 3, "CARD_DOING_LIMIT_REACHED");
    assert_error(try_add(&user, "c", "doing", patch), 3, "CARD_DOING_LIMIT_REACHED");
    run_move(&user, MoveCardRequest { override_doing_limit: true, ..build_move_request(&id, "doing") }).unwrap();
}

#[test]
fn move_card_to_doing_with_watch_and_archived_cards_there_succeeds() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    let agent = board.create_context("api");
    try_move(&user, &add_to_column(&agent, "watch", "todo", json!({"type": "watch"})), "doing").unwrap();
    let archived_card = try_move(&user, &add_todo(&agent, "archived"), "doing").unwrap();
    archive_cards(&user, &[archived_card.id]).unwrap();
    assert_eq!(try_move(&user, &add_todo(&agent, "next"), "doing").unwrap().status, CardStatus::Doing);
}
