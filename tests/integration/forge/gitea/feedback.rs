//! The logs and the comments that the watchdog fetches from Gitea for an agent.

use serde_json::{Value, json};

use crate::support::GiteaUser::{Author, Outsider, Owner, Reviewer};
use crate::support::*;

const WORKFLOW: &str = "on: pull_request\njobs:\n  test:\n    runs-on: mock\n    steps: [{run: make test}]\n";

fn open_pull_request_with_agent(env: &TestEnvironment) {
    env.run_successfully("config set forge.poll-seconds 1");
    env.commit_file(&env.create_idle_agent("login", "hooked", ""), "login", "one\ntwo\n");
    env.run_successfully("workspace push login --pr");
}

/// Waits for a prompt that contains `text`, and returns all prompts so far.
fn wait_for_prompt(env: &TestEnvironment, text: &str) -> String {
    wait_for(text, || Some(env.get_received_prompts("login").concat()).filter(|prompts| prompts.contains(text)))
}

/// Acts as a runner of Gitea Actions: takes the repository's next job, and fails it with one line of log.
fn fail_next_job(gitea: &GiteaRepository, log_line: &str) {
    let call_service = |method: &str, headers: &str, body: Value| {
        let path = format!("/api/actions/runner.v1.RunnerService/{method}");
        let (status, response) = GITEA_SERVER.send_http("POST", &path, headers, &body);
        assert_eq!(status, 200, "{method}: {response}");
        response
    };
    let token = &gitea.call_api(Owner, "POST", "actions/runners/registration-token", Value::Null)["token"];
    let runner =
        &call_service("Register", "Accept: */*", json!({"name": "mock", "token": token, "labels": ["mock"]}))["runner"];
    let [uuid, token] = ["uuid", "token"].map(|key| runner[key].as_str().unwrap());
    let headers = &format!("X-Runner-Uuid: {uuid}\r\nX-Runner-Token: {token}");
    let task_id =
        wait_for("a job", || call_service("FetchTask", headers, json!({})).get("task").map(|task| task["id"].clone()));
    let rows = json!([{"time": "2000-01-01T00:00:00Z", "content": log_line}]);
    call_service("UpdateLog", headers, json!({"taskId": task_id, "rows": rows, "noMore": true}));
    call_service("UpdateTask", headers, json!({"state": {"id": task_id, "result": "RESULT_FAILURE"}}));
}

fn assert_job_log_is_sent(user: GiteaUser, is_private: bool) {
    let mut env = TestEnvironment::new();
    env.commit_file(&env.repo, ".gitea/workflows/ci.yml", WORKFLOW);
    let gitea = GiteaRepository::create(&mut env);
    gitea.call_api(Owner, "PATCH", "", json!({"private": is_private}));
    gitea.log_in_as(user);
    open_pull_request_with_agent(&env);
    assert_eq!(list_field_values(&env, "pr list", "checks"), ["pending"]);

    fail_next_job(&gitea, "expected 2, got 3");
    assert!(wait_for_prompt(&env, "test (pull_request)").contains("expected 2, got 3"));
}

#[test]
fn watchdog_with_failed_job_of_private_repository_sends_log_through_api() {
    assert_job_log_is_sent(Owner, true);
}

#[test]
fn watchdog_with_failed_job_of_public_repository_sends_log_as_collaborator() {
    assert_job_log_is_sent(Author, false);
}

#[test]
fn watchdog_with_comment_of_read_only_team_member_withholds_it() {
    let mut env = TestEnvironment::new();
    let mut gitea = GiteaRepository::create(&mut env);
    let organization = gitea.path.replace('/', "-");
    GITEA_SERVER.call_api(Owner, "POST", "orgs", json!({"username": organization}));
    let repository = gitea.call_api(Owner, "POST", "transfer", json!({"new_owner": organization}));
    gitea.path = repository["full_name"].as_str().unwrap().into();
    env.run_git(&format!("remote set-url origin {}", repository["clone_url"]));
    for (permission, members) in [("write", &[Author, Reviewer][..]), ("read", &[Outsider])] {
        let units = json!({"repo.code": permission, "repo.pulls": permission});
        let team = json!({"name": permission, "includes_all_repositories": true, "units_map": units});
        let team = GITEA_SERVER.call_api(Owner, "POST", &format!("orgs/{organization}/teams"), team);
        for member in members {
            GITEA_SERVER.call_api(Owner, "PUT", &format!("teams/{}/members/{member}", team["id"]), Value::Null);
        }
    }
    open_pull_request_with_agent(&env);

    gitea.add_comment(Outsider, 1, "from the read-only team");
    gitea.add_comment(Reviewer, 1, "from the same team");
    gitea.submit_review(Owner, 1, "REQUEST_CHANGES", "from another team", &[("login", 2, "on a line")]);
    let prompts = wait_for_prompt(&env, "on a line");
    for expected in ["from the same team", "from another team", "login:2"] {
        assert!(prompts.contains(expected), "{expected} is missing from {prompts}");
    }
    assert!(!prompts.contains("read-only"), "{prompts}");
}
