//! Pins the wording of the board's errors and warnings. Other tests assert their codes.

use insta::assert_snapshot;

use crate::service::board::archive::clear_done_cards;
use crate::service::board::claim::claim_card;
use crate::service::board::columns::{add_column, remove_column};
use crate::service::board::status::{
    AddStatusUpdateRequest, CardStatusRequest, add_status_update, request_card_status,
};
use crate::service::board::tests::*;
use crate::service::board::transfer::import_cards;

/// Formats the message and the hint of a failed request.
#[track_caller]
fn format_error(result: Result<impl Debug>) -> String {
    format_diagnostic(&Diagnostic::from_error(&result.unwrap_err()))
}

#[test]
fn add_card_errors_match_snapshots() {
    let board = TestBoard::new();
    let agent = board.create_context("api");
    assert_snapshot!(format_error(try_add(&agent, " ", "todo", json!({}))), @"the title is empty");
    assert_snapshot!(format_error(try_add(&agent, &"x".repeat(1001), "todo", json!({}))), @"a title has at most 1000 characters; put the rest in the description");
    assert_snapshot!(format_error(try_add(&agent, "a", "todo", json!({"reviewer": {"set": "API"}}))), @"`api` cannot be both owner and reviewer");
    assert_snapshot!(format_error(try_add(&agent, "a", "done", json!({}))), @r"
    an agent's card can enter done only through the gate
    hint: add it without --status, then run `inspan board move ID done`
    ");
}

#[test]
fn show_card_errors_match_snapshots() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    add_to_column(&user, "a", "done", json!({}));
    clear_done_cards(&user).unwrap();
    assert_snapshot!(format_error(show_card(&user, &parse_id("x-9"))), @r"
    there is no card X-9
    hint: list the cards with `inspan board list`
    ");
    assert_snapshot!(format_error(show_card(&user, &parse_id("card-1"))), @r"
    CARD-1 was cleared from the board
    hint: restore it with `inspan board unarchive CARD-1`
    ");
}

#[test]
fn edit_card_errors_match_snapshots() {
    let board = TestBoard::new();
    let agent = board.create_context("api");
    let id = add_to_column(&agent, "a", "todo", json!({"owner": {"set": "human"}, "reviewer": {"set": "web"}}));
    assert_snapshot!(format_error(try_edit(&agent, &id, json!({"owner": "clear"}))), @r"
    the owner type of CARD-1 is `human`, so only the user can reassign it
    hint: ask with `inspan mail send human TEXT`; a team's worker mails its lead instead
    ");
    assert_snapshot!(format_error(try_edit(&agent, &id, json!({"reviewer": "clear"}))), @r"
    only the user or `web` can change the reviewer of CARD-1
    hint: ask with `inspan mail send human TEXT`; a team's worker mails its lead instead
    ");
    assert_snapshot!(format_error(try_edit(&agent, &id, json!({"added_dependencies": [id]}))), @r"
    the dependencies would form a cycle: CARD-1 -> CARD-1
    hint: see a card's dependencies with `inspan board show CARD-1`
    ");
}

#[test]
fn column_errors_match_snapshots() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    assert_snapshot!(format_error(try_add(&user, "a", "dne", json!({}))), @r"
    there is no column `dne`; there are: backlog, todo, doing, review, done, verified, discarded
    hint: did you mean `done`? If not, to create it, run `inspan board columns --add dne`
    ");
    add_column(&user, &parse_status("staging")).unwrap();
    add_to_column(&user, "a", "staging", json!({}));
    assert_snapshot!(format_error(remove_column(&user, &parse_status("staging"))), @r"
    column `staging` still contains CARD-1
    hint: move them, as with `inspan board todo CARD-1`
    ");
}

#[test]
fn move_card_to_doing_errors_match_snapshots() {
    let board = TestBoard::new();
    let agent = board.create_context("api");
    let id = add_todo(&agent, "a");
    let request =
        MoveCardRequest { acknowledgement: Acknowledgement::Items(vec![2]), ..build_move_request(&id, "doing") };
    assert_snapshot!(format_error(run_move(&agent, request)), @"the `doing` gate has 2 items, numbered from 0, so there is no item 2");
    assert_snapshot!(format_error(claim_card(&board.create_context("web"), &parse_id(&id))), @r"
    cannot claim API-1: it belongs to `api`
    hint: pick another from `inspan board list --status todo`
    ");
    add_to_column(&agent, "b", "doing", json!({}));
    assert_snapshot!(format_error(try_move(&agent, &id, "doing")), @r"
    `api` already has API-2 in doing, and the limit is one
    hint: move that card, as with `inspan board review API-2`, or add `--override-doing`
    ");
}

#[test]
fn move_card_to_done_errors_match_snapshots() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    let id = add_to_column(&user, "a", "review", json!({"owner": {"set": "api"}}));
    try_edit(&user, &id, json!({"owner": "clear", "reviewer": {"set": "api"}})).unwrap();
    assert_snapshot!(format_error(try_move(&user, &id, "done")), @r#"
    only its reviewer, `api`, can move API-1 to done
    hint: remind them with `inspan mail send api "Please review API-1"`
    "#);
    assert_snapshot!(format_error(try_move(&board.create_context("api"), &id, "done")), @r"
    `api` worked on API-1, and therefore cannot approve it
    hint: set another reviewer with `inspan board edit API-1 --reviewer NAME`
    ");
}

#[test]
fn request_card_status_errors_match_snapshots() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    let id = parse_id(&add_todo(&user, "a"));
    let request_status = |question| request_card_status(&user, CardStatusRequest { id: id.clone(), question });
    assert_snapshot!(assert_error(request_status(Some("x".repeat(401))), 2, "INVALID_ARGUMENT"), @"a question has at most 400 characters");
    assert_snapshot!(assert_error(request_status(None), 3, "CARD_HAS_NO_OWNER"), @r"
    CARD-1 has no owner to ask
    hint: set one with `inspan board edit CARD-1 --owner NAME`
    ");
}

#[test]
fn add_status_update_warning_matches_snapshot() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    let request = AddStatusUpdateRequest { id: parse_id(&add_todo(&user, "a")), text: "é".repeat(8005) };
    assert!(add_status_update(&user, request).unwrap().is_truncated);
    assert_snapshot!(assert_warning(&board, "CARD_STATUS_UPDATE_TRUNCATED"), @"only the first 8000 characters were kept; 5 were truncated");
}

#[test]
fn import_cards_diagnostics_match_snapshots() {
    let board = TestBoard::new();
    let agent = board.create_context("api");
    assert_snapshot!(format_error(import_cards(&agent, "- [x] a")), @r"
    line 1: only the user can import a card in done; nothing was imported
    hint: remove that field from the line, and import the file again
    ");
    add_todo(&agent, "a");
    import_cards(&agent, "- [ ] a").unwrap();
    assert_snapshot!(assert_warning(&board, "CARD_IMPORT_DUPLICATE_TITLES"), @r"
    these cards have the title of a card that was on the board already: CARD-1
    hint: to avoid duplicate work, archive the old or the new cards with `inspan board archive ID...`
    ");
}
