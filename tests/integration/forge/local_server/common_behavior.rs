//! What GitHub and GitLab must have in common: one pull request for each branch, faults, paging and batching.

use serde_json::{Value, json};

use super::LocalForgeKind::{GitHub, GitLab};
use super::{LocalForge, VALID_TOKEN};

fn get_creation_pattern(forge: &LocalForge) -> &'static str {
    if forge.kind == GitHub { "createPullRequest" } else { "POST /api/v4/" }
}

fn count_pull_requests(forge: &LocalForge) -> usize {
    forge.read_state()["pullRequests"].as_array().map_or(0, Vec::len)
}

#[test]
fn push_twice_creates_one_pull_request() {
    for kind in [GitHub, GitLab] {
        let forge = LocalForge::with_pull_request(kind);
        forge.env.commit_file(&forge.workspace, "login.txt", "second\n");
        let pull_request = forge.env.run_json("workspace push login --pr")[0]["pr"].take();
        assert_eq!((&pull_request["number"], &pull_request["base"]), (&json!(1), &json!("main")));
        assert_eq!((&pull_request["state"], &pull_request["checks"]), (&json!("open"), &json!("none")));
        assert_eq!(count_pull_requests(&forge), 1);
    }
}

#[test]
fn push_with_new_title_keeps_draft() {
    for kind in [GitHub, GitLab] {
        let forge = LocalForge::new(kind);
        forge.env.run_successfully("workspace push login --pr --draft --title First");
        forge.env.run_successfully("workspace push login --pr --title '@file {owner} :id'");
        assert!(forge.get_record()["title"].as_str().unwrap().ends_with("@file {owner} :id"));
        assert_eq!(forge.env.run_json("pr list")[0]["state"], "draft");
    }
}

#[test]
fn push_with_lost_response_adopts_created_pull_request() {
    for kind in [GitHub, GitLab] {
        let forge = LocalForge::new(kind);
        let fault = json!({ "pattern": get_creation_pattern(&forge), "status": 502, "isAfterHandler": true });
        forge.set_fields(&json!({ "faults": [fault] }));
        assert_eq!(forge.env.run_json("workspace push login --pr")[0]["pr"]["number"], 1);
        assert_eq!(count_pull_requests(&forge), 1);
    }
}

#[test]
fn push_with_concurrent_creation_adopts_existing_pull_request() {
    for kind in [GitHub, GitLab] {
        let forge = LocalForge::new(kind);
        let branch = forge.env.run_git_in(&forge.workspace, ["branch", "--show-current"]);
        let record = match kind {
            GitHub => {
                json!({ "number": 1, "state": "OPEN", "headPath": "acme/shop", "headRefName": branch, "baseRefName": "main" })
            }
            GitLab => {
                json!({ "iid": 1, "state": "opened", "title": "Login", "source_project_id": 1, "source_branch": branch, "target_branch": "main" })
            }
        };
        let fault = json!({ "pattern": get_creation_pattern(&forge), "stateChange": { "pullRequests": [record] } });
        forge.set_fields(&json!({ "faults": [fault] }));
        assert_eq!(forge.env.run_json("workspace push login --pr")[0]["pr"]["number"], 1);
        assert_eq!(count_pull_requests(&forge), 1);
    }
}

#[test]
fn push_to_fork_ignores_same_branch_of_other_repository() {
    for (kind, key, expected_source) in
        [(GitHub, "headPath", json!("me/shop")), (GitLab, "source_project_id", json!(2))]
    {
        let forge = LocalForge::with_pull_request(kind);
        let branch = forge.env.run_git_in(&forge.workspace, ["branch", "--show-current"]);
        let path = forge.env.create_workspace("search", "");
        forge.env.commit_file(&path, "search.txt", "box\n");
        let fork_branch = forge.env.run_git_in(&path, ["branch", "--show-current"]);
        forge.env.run_git(&format!("push -q origin {branch}:refs/heads/{fork_branch}"));
        let branch_key = if kind == GitHub { "headRefName" } else { "source_branch" };
        forge.set_fields(&json!({ "pullRequest": { branch_key: fork_branch } }));
        forge.add_remote("fork", "me/shop");
        forge.env.run_git("config remote.pushDefault fork");
        for _ in 0..2 {
            assert_eq!(forge.env.run_json("workspace push search --pr")[0]["pr"]["number"], 2);
        }
        assert_eq!(forge.read_state()["pullRequests"][1][key], expected_source);
    }
}

#[test]
fn list_with_fault_reports_its_cause() {
    for kind in [GitHub, GitLab] {
        let forge = LocalForge::with_pull_request(kind);
        let build_faults = |fault: Value| json!({ "faults": [fault] });
        let assert_list_fails = |error_code| forge.env.run_failing("pr list", 1, error_code);
        forge.run_with_fields(&build_faults(json!({ "pattern": "", "status": 503 })), || {
            assert_list_fails("FORGE_UNAVAILABLE")
        });
        let rate_limit = json!({ "pattern": "", "status": 429, "headers": { "retry-after": "3600" } });
        forge.run_with_fields(&build_faults(rate_limit), || assert_list_fails("FORGE_RATE_LIMITED"));
        let single_failure = build_faults(json!({ "pattern": "", "status": 502, "count": 1 }));
        assert_eq!(forge.run_with_fields(&single_failure, || forge.env.run_json("pr list"))[0]["state"], "open");

        forge.write_login(&forge.server_address, "revoked-token");
        assert_list_fails("FORGE_LOGIN_REQUIRED")
            .assert_stderr_contains(&format!("auth login --hostname {}", forge.get_host()));
        forge.write_login(&forge.server_address, VALID_TOKEN);
        forge.set_fields(&build_faults(json!({ "pattern": "", "closesConnection": true })));
        assert_list_fails("FORGE_UNAVAILABLE");
    }
}

#[test]
fn merge_with_lost_response_reports_merged() {
    for (kind, pattern) in [(GitHub, "mergePullRequest"), (GitLab, "/1/merge")] {
        let forge = LocalForge::with_pull_request(kind);
        forge.set_fields(&json!({ "faults": [{ "pattern": pattern, "status": 502, "isAfterHandler": true }] }));
        forge.env.run_successfully("pr merge login --yes");
        assert_eq!(forge.env.get_list_row("workspace list", "login")["pr"]["state"], "merged");
    }
}

#[test]
fn merge_with_concurrent_push_is_refused() {
    for kind in [GitHub, GitLab] {
        let forge = LocalForge::with_pull_request(kind);
        forge.assert_merge_refused(
            &json!({ "concurrentHead": "a".repeat(40) }),
            "",
            "PULL_REQUEST_HEAD_DIFFERS",
            "workspace sync",
        );
    }
}

#[test]
fn import_issues_on_several_pages_creates_each_card_once() {
    for kind in [GitHub, GitLab] {
        let forge = LocalForge::new(kind);
        let build_issue = |number: u64| {
            let label = if number == 1 { "question" } else { "help & docs" };
            let (title, is_open) = (format!("Issue {number}"), number != 2);
            match kind {
                GitHub => {
                    json!({ "number": number, "title": title, "labels": [{ "name": label }], "state": if is_open { "OPEN" } else { "CLOSED" } })
                }
                GitLab => {
                    json!({ "iid": number, "title": title, "labels": [label], "state": if is_open { "opened" } else { "closed" } })
                }
            }
        };
        forge.set_fields(&json!({ "issues": (1..=104).map(build_issue).collect::<Vec<_>>() }));
        let count_cards = || {
            forge.env.open_project_db().query_row("SELECT count(*) FROM cards", [], |row| row.get::<_, u32>(0)).unwrap()
        };
        forge.env.run_successfully("board import --issues --label 'help & docs'");
        assert_eq!(count_cards(), 102);
        forge.env.run_successfully("board import --issues");
        assert_eq!(count_cards(), 103);
    }
}

#[test]
fn list_of_fifty_sends_one_query_within_budget() {
    const POLLS_PER_HOUR: u64 = 120;
    const GITHUB_POINTS_PER_HOUR: u64 = 5000;
    for (kind, number_key) in [(GitHub, "number"), (GitLab, "iid")] {
        let forge = LocalForge::with_pull_request(kind);
        // Copies of the first pull request save the 49 pushes.
        let db = forge.env.open_state_db();
        let mut records = vec![forge.get_record()];
        for number in 2..=50 {
            forge.env.create_workspace(&format!("w{number}"), "");
            let sql = "INSERT INTO pull_requests (workspace, location, number, remote, requested_base, status, is_open, refreshed_at)
                       SELECT workspaces.id, location, ?1, remote, requested_base, json_set(status, '$.number', ?1), 1, 0
                       FROM pull_requests, workspaces WHERE number = 1 AND workspaces.name = 'w' || ?1";
            db.execute(sql, [number]).unwrap();
            records.push(records[0].clone());
            records.last_mut().unwrap()[number_key] = number.into();
        }
        let (checks, pipeline) = (json!([{ "name": "test", "conclusion": "FAILURE" }]), json!({ "status": "failed" }));
        for record in &mut records {
            (record["checks"], record["head_pipeline"]) = (checks.clone(), pipeline.clone());
        }
        forge.set_fields(&json!({ "pullRequests": records }));
        forge.take_requests();

        let rows = forge.env.run_json("pr list");
        assert_eq!(rows.as_array().unwrap().iter().filter(|row| row["checks"] == "failed").count(), 50);
        let requests = forge.take_requests();
        assert_eq!(requests.len(), 1);
        // The server for GitLab rejects a query whose cost exceeds GitLab's limit.
        let cost = requests[0]["cost"].as_u64().unwrap();
        assert!(kind == GitLab || cost * POLLS_PER_HOUR < GITHUB_POINTS_PER_HOUR * 5 / 100, "{cost}");
    }
}
