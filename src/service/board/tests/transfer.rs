//! Importing cards.

use crate::service::board::tests::*;
use crate::service::board::transfer::import_cards;

#[test]
fn import_cards_with_invalid_line_names_it_and_stores_nothing() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    add_todo(&user, "a");
    let assert_import_error = |source: &str, expected: &str| {
        let message = assert_error(import_cards(&user, source), 1, "CARD_IMPORT_INVALID");
        assert!(message.contains(expected), "{message}");
    };
    for (line, cause) in [
        (r#"{"title": "b""#, "not a JSON object"),
        (r#"{"titel": "b"}"#, "unknown field `titel`"),
        (r#"{"status": "todo"}"#, "the title is empty"),
        (r#"{"title": "b", "status": "dne"}"#, "there is no column `dne`"),
        (r#"{"title": "b", "type": "bug"}"#, "unknown variant `bug`"),
        (r#"{"title": "b", "id": "card-1"}"#, "card CARD-1 already exists"),
        (r#"{"title": "b", "id": "x-1"}"#, "X-1 is also on line 1"),
        (r#"{"title": "b", "depends_on": ["x-9"]}"#, "there is no card X-9"),
        (r#"{"title": "b", "id": "x-2", "depends_on": ["x-2"]}"#, "the dependencies would form a cycle: X-2 -> X-2"),
    ] {
        assert_import_error(&format!("{{\"id\": \"X-1\", \"title\": \"a\"}}\n\n{line}\n"), &format!("line 3: {cause}"));
    }
    assert_import_error("\"title\": \"a\"}\n{\"title\": \"b\"}", "line 1:");
    assert_import_error("- [ ] a\n- [ ]\n", "line 2: the title is empty");
    assert_import_error("Just words", "no cards");
    assert_eq!(list_titles(&user, json!({})), ["a"]);
}

#[test]
fn import_cards_without_checkboxes_imports_every_item() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    import_cards(&user, "Plan\n1. One\n2. [Two](link)\n").unwrap();
    assert_eq!(list_titles(&user, json!({})), ["One", "[Two](link)"]);
}

#[test]
fn import_cards_with_comment_and_code_block_treats_them_as_text() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    let plan = "<!--\n- [ ] later\n-->\n- [ ] Make\n  ````\n  ```\n  - [ ] sample\n  ```\n  all:\n  \tcc x.c\n  ````\n";
    assert_eq!(import_cards(&user, plan).unwrap().len(), 1);
    assert_eq!(show_as_json(&user, "card-1")["description"], "````\n```\n- [ ] sample\n```\nall:\n\tcc x.c\n````");
}

#[test]
fn import_cards_with_example_before_first_card_detects_format_from_card() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    import_cards(&user, "# Plan\n```json\n{\"a\": 1}\n```\n- [ ] Do it\n").unwrap();
    import_cards(&user, "<!--\n- [ ] no\n-->\n{\"title\": \"And this\"}\n").unwrap();
    assert_eq!(list_titles(&user, json!({})), ["Do it", "And this"]);
}

#[test]
fn import_cards_by_agent_accepts_only_fields_of_add_card() {
    let board = TestBoard::new();
    let agent = board.create_context("api");
    let import_with_fields =
        |fields: &str| import_cards(&agent, &format!("{{\"title\": \"a\"}}\n{{\"title\": \"b\", {fields}}}"));
    for fields in [
        r#""status": "verified""#,
        r#""status": "staging", "custom_status": true"#,
        r#""gates": {"done": []}"#,
        &format!(r#""work": {{"commit": "{}", "own": true, "workspace": "w"}}"#, "a".repeat(40)),
        r#""log": [{"at": "2030-01-31T09:00:00Z", "by": "human", "text": "approved"}]"#,
    ] {
        assert!(assert_error(import_with_fields(fields), 3, "CARD_IMPORT_DENIED").starts_with("line 2: "));
    }
    import_with_fields(r#""status": "backlog""#).unwrap();
    assert_eq!(list_titles(&agent, json!({})), ["b", "a"]);
}

#[test]
fn import_cards_with_existing_title_warns() {
    let board = TestBoard::new();
    let user = board.create_user_context();
    import_cards(&user, "- [ ] One").unwrap();
    assert!(board.take_warnings().is_empty());
    import_cards(&user, "- [ ] One\n- [ ] Two").unwrap();
    assert!(assert_warning(&board, "CARD_IMPORT_DUPLICATE_TITLES").contains(": CARD-2\n"));
}
