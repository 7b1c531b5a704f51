//! Import and export through files and stdout.

use serde_json::{Value, json};

use super::*;

fn export_cards(env: &TestEnvironment) -> Vec<Value> {
    env.run_successfully("board export").stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn board_import_of_export_restores_every_field() {
    let source = TestEnvironment::new();
    let copy = TestEnvironment::new();
    source.run_successfully("board columns --add staging");
    add_card(&source, "'é \"a\"' -s staging --type ops -o api -r human -p 1 -t x,y -d 'one\r\n\u{9b}two '");
    add_card(&source, "b");
    source.run_successfully("board edit api-1 --depends-on card-1 --workspace main --commit HEAD");
    source.run_successfully("board gates api-1 --status done --item merged --item Signed");
    source.run_successfully("board claim card-1");
    source.run_successfully("board archive card-1");
    import_cards(&copy, &source.run_successfully("board export").stdout);
    let mut cards = export_cards(&copy);
    for card in &mut cards {
        let import_entry = card["log"].as_array_mut().unwrap().pop().unwrap();
        assert!(import_entry["text"].as_str().unwrap().ends_with("with no gate"));
    }
    assert_eq!(cards, export_cards(&source));
    assert_eq!(add_card(&copy, "next"), "CARD-2");
}

#[test]
fn board_import_with_bom_crlf_and_mixed_case_keys_normalizes_them() {
    let env = TestEnvironment::new();
    let content = "\u{feff}My cards\r\n\r\n{\"Title\": \"a\", \"STATUS\": \"Done\", \"Type\": \"Doc\", \"owner\": \"\"}\r\n \r\n\
        {\"id\": \"card-1\", \"title\": \"b\", \"owner\": null}";
    assert_eq!(import_cards(&env, content).stdout, "CARD-2\nCARD-1\n");
    let card = env.run_json("board show card-2");
    assert_eq!(json!([card["status"], card["type"], card["owner"]]), json!(["done", "doc", null]));
}

#[test]
fn board_import_with_nested_checklist_creates_dependencies() {
    let plan = "# Plan\nFor tonight.\n\n- [ ] Ship\n  Notes:\n  - a remark\n  ```\n  - [ ] quoted\n  ```\n\n  \
        * [X] Design\n  * [ ] Build\n\t1. [ ] Parse\n\n## Later\nStray words\n+ [] Tidy\n";
    for content in [
        plan.to_owned(),
        plan.replace('\n', "\r").replace("- [ ] Ship", "\x1b[1m- [ ] Ship\x1b[m"),
        format!("\u{feff}{}", plan.replace('\n', " \r\n")),
    ] {
        let env = TestEnvironment::new();
        import_cards(&env, &content).assert_stderr_contains("part of no card: 16\n");
        let cards = export_cards(&env);
        let rows: Vec<_> = cards
            .iter()
            .map(|card| json!([card["title"], card["status"], card["owner"], card["depends_on"]]))
            .collect();
        let expected = json!([
            ["Ship", "todo", null, ["CARD-2", "CARD-3"]],
            ["Design", "done", null, []],
            ["Build", "todo", null, ["CARD-4"]],
            ["Parse", "todo", null, []],
            ["Tidy", "todo", null, []],
        ]);
        assert_eq!(json!(rows), expected);
        assert_eq!(cards[0]["description"], "Notes:\n- a remark\n```\n- [ ] quoted\n```");
    }
}

/// Adds cards with a priority from a tag, with the default priority, and with an explicit one.
fn create_environment_with_priorities() -> TestEnvironment {
    let env = TestEnvironment::new();
    for arguments in ["a --tag p1", "b", "c --priority 2"] {
        add_card(&env, arguments);
    }
    env
}

fn collect_priorities(cards: &[Value]) -> Value {
    cards.iter().map(|card| card["priority"].clone()).collect()
}

#[test]
fn board_export_with_implied_priority_matches_show_and_list() {
    let env = create_environment_with_priorities();
    let shown_cards = [1, 2, 3].map(|number| env.run_json(&format!("board show card-{number}")));
    for cards in [&shown_cards[..], &export_cards(&env), env.run_json("board list").as_array().unwrap()] {
        assert_eq!(collect_priorities(cards), json!([1, 2, 2]));
    }
}

#[test]
fn board_import_with_implied_priority_keeps_it_implied_unless_edited() {
    let source = create_environment_with_priorities();
    let copy = TestEnvironment::new();
    import_cards(&copy, &source.run_successfully("board export").stdout.replace(r#""priority":1"#, r#""priority":5"#));
    let tagged_cards = [1, 2, 3].map(|number| copy.run_json(&format!("board edit card-{number} --tag p0")));
    assert_eq!(collect_priorities(&tagged_cards), json!([5, 0, 2]));
}

#[test]
fn board_export_with_long_description_escapes_control_characters() {
    let env = TestEnvironment::new();
    let description = "é\u{a0}\u{9b}\u{7f}\"".repeat(20_000);
    import_cards(&env, &json!({"title": "a", "description": description}).to_string());
    for line in ["board export", "board show card-1 --json"] {
        let stdout = env.run_successfully(line).stdout;
        assert!(!stdout.trim_end().contains(char::is_control));
        assert_eq!(serde_json::from_str::<Value>(&stdout).unwrap()["description"], description);
    }
}
