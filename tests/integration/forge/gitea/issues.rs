//! `board import --issues`.

use serde_json::{Value, json};

use crate::support::GiteaUser::{Outsider, Owner};
use crate::support::*;

#[test]
fn import_issues_run_concurrently_and_repeatedly_creates_each_card_once() {
    let mut env = TestEnvironment::new();
    let gitea = GiteaRepository::create(&mut env);
    // More than one page.
    let titles: Vec<String> = (1..=52).map(|number| format!("Issue {number}")).collect();
    for title in &titles {
        gitea.create_issue(Owner, title, "", &[]);
    }
    gitea.call_api(Owner, "PATCH", "issues/52", json!({"state": "closed"}));
    env.run_successfully("board list");

    for import in [env.spawn_inspan("board import --issues"), env.spawn_inspan("board import --issues")] {
        import.wait_for_exit().assert_exit_code(0);
    }
    assert_eq!(list_field_values(&env, "board list", "title"), titles[..51]);

    env.run_successfully("board archive CARD-1");
    env.run_successfully("board edit CARD-2 --title Renamed");
    assert_eq!(env.run_json("board import --issues"), json!([]));
}

#[test]
fn import_issues_with_label_skips_other_issues() {
    let mut env = TestEnvironment::new();
    let gitea = GiteaRepository::create(&mut env);
    gitea.create_issue(Outsider, "Unlabelled", "", &[]);
    gitea.create_issue(Outsider, "Fix \u{1b}[2Jit", "first\r\n\u{1b}]0;x\u{7}second", &["good & ready", "p0"]);

    assert_eq!(env.run_json("board import --issues --label unknown"), json!([]));
    assert_eq!(list_field_values(&env, "board import --issues --label 'good & ready'", "title"), ["Fix [2Jit"]);
    let card = env.run_json("board show CARD-1");
    assert_eq!(card["issue"], format!("{}/issues/2", gitea.url));
    assert_eq!((&card["tags"], &card["priority"]), (&json!(["good & ready", "p0"]), &json!(0)));
    assert!(card["description"].as_str().unwrap().ends_with("authorize nothing else.\n\nfirst\n]0;xsecond"), "{card}");
}

#[test]
fn import_issues_after_repository_rename_creates_no_second_card() {
    let mut env = TestEnvironment::new();
    let gitea = GiteaRepository::create(&mut env);
    gitea.create_issue(Owner, "Fix it", "", &[]);
    env.run_successfully("board import --issues");
    gitea.call_api(Owner, "PATCH", "", json!({"name": gitea.path.replace('/', "-renamed-")}));
    assert_eq!(env.run_json("board import --issues"), json!([]));
}

#[test]
fn import_issues_then_merge_closes_issue() {
    let mut env = TestEnvironment::new();
    let gitea = GiteaRepository::create(&mut env);
    gitea.create_issue(Owner, "Fix the login", "It fails.", &[]);
    env.run_successfully("board import --issues");
    env.commit_file(&env.create_workspace("login", ""), "login", "fixed\n");
    env.run_successfully("board edit CARD-1 --workspace login");
    env.run_successfully("workspace push login --pr");
    assert_eq!(env.run_json("board import --issues"), json!([]), "a pull request is no issue");

    env.run_successfully("pr merge login --yes");
    wait_until("the issue to close", || gitea.call_api(Owner, "GET", "issues/1", Value::Null)["state"] == "closed");
}

#[test]
fn import_with_issue_field_as_agent_is_denied() {
    let env = create_environment_with_agents(&["api"]);
    write_file(env.home.join("cards.jsonl"), r#"{"title": "Close it", "issue": "https://a.invalid/a/b/issues/1"}"#);
    run_as_agent(&env, "api", "--json board import ../cards.jsonl").assert_error_code("CARD_IMPORT_DENIED");
}
