//! Adding, editing, listing and archiving cards, their dependencies, and custom columns.

use insta::assert_snapshot;

use crate::service::board::archive::{archive_cards, clear_done_cards, unarchive_cards};
use crate::service::board::claim::claim_card;
use crate::service::board::columns::{add_column, list_columns, remove_column};
use crate::service::board::query::search_cards;
use crate::service::board::status::{AddStatusUpdateRequest, add_status_update};
use crate::service::board::tests::*;
use crate::service::board::transfer::export_cards;

fn get_main_fields(context: &RequestContext, id: &str) -> Value {
    let card = show_as_json(context, id);
    json!(["id", "title", "status", "type", "owner"].map(|field| &card[field]))
}

fn search_titles(context: &RequestContext, terms: &[&str]) -> Vec<String> {
    let cards = search_cards(context, terms.iter().map(|&term| term.into()).collect()).unwrap();
    cards.into_iter().map(|card| card.title).collect()
}

/// Adds CARD-1 to CARD-3, each of which depends on the previous one.
fn add_dependency_chain(context: &RequestContext) {
    add_todo(context, "a");
    add_to_column(context, "b", "todo", json!({"added_dependencies": ["card-1"]}));
    add_to_column(context, "c", "todo", json!({"added_dependencies": ["card-2"]}));
}

#[test]
fn add_card_by_user_creates_unowned_code_card_in_todo() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    let request = AddCardRequest { title: " Fix\n it ".into(), ..AddCardRequest::default() };
    assert_eq!(add_card(&user, request).unwrap().id.as_str(), "CARD-1");
    assert_eq!(get_main_fields(&user, "card-1"), json!(["CARD-1", "Fix it", "todo", "code", null]));
}

#[test]
fn add_card_by_agent_makes_agent_the_owner_by_default() {
    let board = TestBoard::new();
    let agent = board.create_context("my-api");
    assert_eq!(add_todo(&agent, "own"), "MA-1");
    assert_eq!(get_main_fields(&agent, "Ma-1"), json!(["MA-1", "own", "todo", "code", "my-api"]));
    assert_eq!(add_to_column(&agent, "unowned", "todo", json!({"owner": "clear"})), "CARD-1");
}

#[test]
fn add_card_with_invalid_request_stores_nothing() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    assert_error(try_add(&user, " ", "todo", json!({})), 2, "INVALID_CARD_FIELD");
    assert_error(try_add(&user, &"x".repeat(1001), "todo", json!({})), 2, "INVALID_CARD_FIELD");
    assert_error(try_add(&user, "a", "dong", json!({})), 2, "COLUMN_NOT_FOUND");
    assert_error(try_add(&user, "a", "todo", json!({"added_dependencies": ["X-9"]})), 1, "CARD_NOT_FOUND");
    assert_error(try_add(&board.create_context("w"), "a", "done", json!({})), 3, "CARD_CREATION_SKIPS_GATE");
    assert!(list_titles(&user, json!({})).is_empty());
}

#[test]
fn search_cards_with_unicode_and_wildcard_characters_matches_them_literally() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    add_to_column(&user, "match", "todo", json!({"description": "Über 100% done"}));
    add_to_column(&user, "other", "todo", json!({"description": "Über 100 done"}));
    assert_eq!(search_titles(&user, &["über", "0%"]), ["match"]);
}

#[test]
fn edit_card_with_dependency_cycle_fails() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    add_dependency_chain(&user);
    for (dependency, cycle) in [("card-3", "CARD-1 -> CARD-3 -> CARD-2 -> CARD-1"), ("card-1", "CARD-1 -> CARD-1")] {
        let result = try_edit(&user, "card-1", json!({"added_dependencies": [dependency]}));
        assert!(assert_error(result, 3, "CARD_DEPENDENCY_CYCLE").contains(cycle));
    }
}

#[test]
fn claim_card_with_open_dependency_warns() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    add_dependency_chain(&user);
    claim_card(&user, &parse_id("card-3")).unwrap();
    assert_eq!(assert_warning(&board, "CARD_BLOCKED"), "CARD-3 still waits for CARD-2");
}

#[test]
fn show_card_with_dependency_reports_it_until_it_is_terminal() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    add_dependency_chain(&user);
    for (status, is_blocked) in
        [("review", true), ("done", false), ("verified", false), ("discarded", false), ("todo", true)]
    {
        force_move(&user, "card-1", status);
        assert_eq!(show_as_json(&user, "card-2")["blocked_by"] == json!(["CARD-1"]), is_blocked, "{status}");
    }
}

#[test]
fn edit_card_with_cleared_dependency_keeps_it() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    add_dependency_chain(&user);
    force_move(&user, "card-2", "done");
    clear_done_cards(&user).unwrap();
    try_edit(&user, "card-3", json!({"added_dependencies": ["card-1"]})).unwrap();
    unarchive_cards(&user, &[parse_id("card-2")]).unwrap();
    assert_eq!(show_as_json(&user, "card-3")["depends_on"], json!(["CARD-1", "CARD-2"]));
}

#[test]
fn read_card_log_after_changes_returns_stored_sentences() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    let agent = board.create_context("api");
    let id = add_to_column(&user, "a", "todo", json!({"description": "old"}));
    try_edit(&user, &id, json!({"description": "new", "type": "chore"})).unwrap();
    try_move(&agent, &id, "doing").unwrap();
    add_status_update(&agent, AddStatusUpdateRequest { id: parse_id(&id), text: "half".into() }).unwrap();
    assert_snapshot!(read_log_lines(&user, &id).join("\n"), @r"
    human: created in todo
    human: type: code -> chore; description rewritten
    api: todo -> doing; owner: api; gate acknowledged
    api: update: half
    ");
}

#[test]
fn card_log_on_sql_update_or_delete_rejects_it() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    add_todo(&user, "a");
    for sql in ["DELETE FROM card_log", "UPDATE card_log SET text = ''"] {
        assert!(user.get_project_db().unwrap().execute(sql, []).unwrap_err().to_string().contains("append-only"));
    }
}

#[test]
fn archive_cards_with_unknown_id_archives_none() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    add_todo(&user, "a");
    assert_error(archive_cards(&user, &["card-1", "card-9"].map(parse_id)), 1, "CARD_NOT_FOUND");
    assert_eq!(list_titles(&user, json!({})), ["a"]);
}

#[test]
fn archive_cards_with_open_card_hides_it_only_from_default_list() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    let ids = [parse_id(&add_todo(&user, "old one"))];
    add_todo(&user, "new one");
    archive_cards(&user, &ids).unwrap();
    assert_eq!(list_titles(&user, json!({})), ["new one"]);
    assert_eq!(list_titles(&user, json!({"only_archived": true})), ["old one"]);
    assert_eq!(search_titles(&user, &["one"]), ["old one", "new one"]);
    assert_eq!(count_exported_cards(&user), 2);
    unarchive_cards(&user, &ids).unwrap();
    assert_eq!(list_titles(&user, json!({})).len(), 2);
}

#[test]
fn clear_done_cards_with_done_card_hides_it_until_unarchived() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    add_to_column(&user, "done one", "done", json!({}));
    add_to_column(&user, "verified one", "verified", json!({}));
    let ids = clear_done_cards(&user).unwrap();
    assert_eq!(ids, [parse_id("card-1")]);
    assert_eq!(list_titles(&user, json!({})), ["verified one"]);
    assert!(list_titles(&user, json!({"only_archived": true})).is_empty());
    assert_eq!(search_titles(&user, &["one"]), ["verified one"]);
    assert_eq!(count_exported_cards(&user), 1);
    assert_error(show_card(&user, &ids[0]), 1, "CARD_CLEARED");
    unarchive_cards(&user, &ids).unwrap();
    assert_eq!(list_titles(&user, json!({})).len(), 2);
}

fn count_exported_cards(context: &RequestContext) -> usize {
    let mut card_count = 0;
    export_cards(context, |batch| {
        card_count += batch.len();
        Ok(())
    })
    .unwrap();
    card_count
}

#[test]
fn move_card_to_custom_column_succeeds_once_column_exists() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    let id = add_todo(&user, "a");
    assert!(assert_error(try_move(&user, &id, "staging"), 2, "COLUMN_NOT_FOUND").contains("columns --add staging"));
    add_column(&user, &parse_status("Staging")).unwrap();
    assert_eq!(try_move(&user, &id, "STAGING").unwrap().status.as_str(), "staging");
}

#[test]
fn remove_column_only_when_custom_and_empty_succeeds_for_user() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    let staging = parse_status("staging");
    add_column(&user, &staging).unwrap();
    let id = add_to_column(&user, "a", "staging", json!({}));
    assert!(assert_error(remove_column(&user, &staging), 3, "COLUMN_NOT_EMPTY").contains("CARD-1"));
    assert_error(remove_column(&user, &CardStatus::Todo), 3, "COLUMN_IS_STANDARD");
    try_move(&user, &id, "backlog").unwrap();
    assert_error(remove_column(&board.create_context("api"), &staging), 3, "USER_ONLY_OPERATION");
    remove_column(&user, &staging).unwrap();
    let names: Vec<_> = list_columns(&user).unwrap().iter().map(|column| column.name.to_string()).collect();
    assert_eq!(names, ["backlog", "todo", "doing", "review", "done", "verified", "discarded"]);
}
