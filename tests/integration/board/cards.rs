//! The options and the output of the commands that add, edit and list cards.

use insta::assert_snapshot;
use serde_json::json;

use super::*;

fn create_environment_with_four_cards() -> TestEnvironment {
    let env = TestEnvironment::new();
    for arguments in ["finished --status done", "usual --tag UI", "late -p 5 --type Doc", "first --tag p0,ui -o human"]
    {
        add_card(&env, arguments);
    }
    env
}

#[test]
fn board_add_inside_agent_prints_id_with_prefix_of_owner() {
    let env = TestEnvironment::new();
    assert_eq!(add_card(&env, "first"), "CARD-1");
    assert_eq!(run_as_agent(&env, "my-api", "board add own").stdout, "MA-1\n");
    assert_eq!(run_as_agent(&env, "my-api", "board add free --unowned").stdout, "CARD-2\n");
}

#[test]
fn board_list_without_options_sorts_by_column_then_priority() {
    let env = create_environment_with_four_cards();
    assert_snapshot!(env.run_successfully("board list"), @r"
    ID      STATUS  TYPE  OWNER  TITLE
    CARD-4  todo    code  human  first #p0 #ui
    CARD-2  todo    code  -      usual #UI
    CARD-3  todo    doc   -      late
    CARD-1  done    code  -      finished
    ");
}

#[test]
fn board_list_with_filter_options_prints_matching_cards() {
    let env = create_environment_with_four_cards();
    assert_eq!(list_titles(&env, "list --status DONE"), ["finished"]);
    assert_eq!(list_titles(&env, "list --tag ui"), ["first", "usual"]);
    assert_eq!(list_titles(&env, "list --open --type doc"), ["late"]);
    assert_eq!(list_titles(&env, "list --mine"), ["first"]);
}

#[test]
fn board_edit_with_removal_options_removes_those_values() {
    let env = TestEnvironment::new();
    add_card(&env, "a");
    add_card(&env, "b --tag UI,api --depends-on card-1 --reviewer web --workspace main --owner-type Human");
    let card = env.run_json("board edit card-2 --untag ui --no-depends-on card-1 --no-reviewer --no-workspace");
    let fields = ["tags", "depends_on", "reviewer", "workspace", "owner_type"].map(|field| &card[field]);
    assert_eq!(json!(fields), json!([["api"], [], null, null, "human"]));
}

#[test]
fn board_clear_done_with_done_card_prints_its_id() {
    let env = TestEnvironment::new();
    add_card(&env, "a --status done");
    env.run_successfully("board clear-done").assert_stderr_contains("Cleared CARD-1\n");
}

#[test]
fn board_columns_with_remove_prints_remaining_columns() {
    let env = TestEnvironment::new();
    let list_names = |options| list_field_values(&env, &format!("board columns {options}"), "name");
    assert_eq!(list_names("--add Staging")[3..6], ["review", "staging", "done"]);
    assert_eq!(list_names("--remove staging")[3..5], ["review", "done"]);
}

#[test]
fn board_status_request_with_stopped_owner_sends_nothing() {
    let (env, _) = create_environment_with_started_card();
    env.run_failing("board status-request api-1", 3, "CARD_OWNER_STOPPED").assert_stderr_contains("agent resume api");
    assert_eq!(env.run_json("mail log"), json!([]));
}

#[test]
fn board_status_request_with_owner_mails_and_logs_question() {
    let env = TestEnvironment::new();
    add_card(&env, "c --owner human");
    env.run_successfully("--as lead board status-request card-1 'When?'");
    let bodies = list_field_values(&env, "mail log", "body");
    assert_eq!(bodies, ["Status request for CARD-1: c\nWhen?\nAnswer with `inspan board status-update CARD-1 TEXT`."]);
    assert_eq!(read_log_lines(&env, "card-1")[1], "lead: asked human: When?");
}

#[test]
fn board_add_with_read_only_store_fails_with_its_path() {
    let env = create_environment_with_agents(&["api"]);
    let sandbox = Sandbox::with_writable_directories(&env, &[]);
    let path = get_store_directory(&env).join("project.db").display().to_string();
    sandbox
        .run_as_agent("api", "--json board add a")
        .assert_exit_code(1)
        .assert_error_code("DATABASE_ERROR")
        .assert_stderr_contains(&path);
}
