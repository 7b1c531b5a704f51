//! GitHub, through the real `gh` and a local server that executes each query on the published schema.

mod merge;
mod status;

use serde_json::{Value, json};

use super::local_server::{LocalForge, LocalForgeKind};

fn create_forge() -> LocalForge {
    LocalForge::with_pull_request(LocalForgeKind::GitHub)
}

#[test]
fn list_without_login_names_login_command() {
    let forge = create_forge();
    std::fs::remove_file(forge.env.home.join(".config/gh/hosts.yml")).unwrap();
    forge.env.run_failing("pr list", 1, "FORGE_LOGIN_REQUIRED").assert_stderr_contains("gh auth login");
}

#[test]
fn list_with_graphql_error_reports_its_cause() {
    let forge = create_forge();
    for (error, error_code) in [
        (json!({ "type": "RATE_LIMITED", "message": "API rate limit exceeded" }), "FORGE_RATE_LIMITED"),
        (json!({ "message": "Something went wrong while executing your query." }), "FORGE_UNAVAILABLE"),
        (
            json!({ "type": "NOT_FOUND", "path": ["repository"], "message": "Could not resolve" }),
            "FORGE_REQUEST_FAILED",
        ),
    ] {
        let fields = json!({ "faults": [{ "pattern": "", "status": 200, "body": { "errors": [error] } }] });
        forge.run_with_fields(&fields, || forge.env.run_failing("pr list", 1, error_code));
    }
}

#[test]
fn list_with_partial_data_fails() {
    let forge = create_forge();
    forge.set_fields(&json!({ "pullRequest": { "checks": [{ "name": "test", "conclusion": "SUCCESS" }] } }));
    forge.set_fields(&json!({ "baseRef": { "rules": { "error": "FORBIDDEN" } } }));
    forge.env.run_failing("pr list", 1, "FORGE_REQUEST_FAILED").assert_stderr_contains("rules is not accessible");
    assert_ne!(forge.env.get_list_row("workspace list", "login")["pr"]["checks"], "passed");
}

#[test]
fn watchdog_with_failed_checks_sends_description_and_log() {
    let log = "2026-01-01T00:00:00.1Z \u{1b}[31massertion failed\u{1b}[0m\n2026-01-01T00:00:01.1Z ##[error]exit code 1\n\
               2026-01-01T00:00:02.1Z Post job cleanup.\n";
    let checks = json!([
        { "name": "unit", "databaseId": 11, "conclusion": "FAILURE" },
        { "name": "coverage", "databaseId": 12, "conclusion": "FAILURE", "title": "Coverage fell" },
        { "context": "ci/deploy", "state": "ERROR", "description": "Preview crashed" },
    ]);
    let prompt =
        create_forge().wait_for_feedback(&json!({ "logs": { "11": log }, "pullRequest": { "checks": checks } }));
    for expected in ["unit", "assertion failed", "Coverage fell", "ci/deploy", "Preview crashed"] {
        assert!(prompt.contains(expected), "{expected}: {prompt}");
    }
    assert!(!prompt.contains("cleanup") && !prompt.contains("2026-"), "{prompt}");
}

#[test]
fn watchdog_with_comments_sends_only_published_unresolved_ones_of_writers() {
    let build_comment = |login: &str, body: &str| json!({ "login": login, "body": body });
    // The comment that matters is on the second page.
    let build_pages = |body: &str| -> Vec<Value> {
        let excluded = (0..100).map(|index| build_comment("reader", &format!("excluded {body} {index}")));
        excluded.chain([build_comment("writer", body)]).collect()
    };
    let mut comments = build_pages("Add a changelog entry");
    comments.push(json!({ "login": "writer", "body": "excluded hidden", "isMinimized": true }));
    comments.push(json!({ "author": { "__typename": "Bot", "login": "writer" }, "body": "excluded app" }));
    comments.push(json!({ "author": null, "body": "excluded deleted user" }));
    let pending_comment =
        json!({ "login": "writer", "body": "excluded draft", "pullRequestReview": { "state": "PENDING" } });
    let pull_request = json!({
        "comments": comments,
        "reviews": [
            { "login": "writer", "state": "CHANGES_REQUESTED", "body": "Split this function" },
            { "login": "writer", "state": "PENDING", "body": "excluded pending" },
            { "login": "writer", "state": "DISMISSED", "body": "excluded dismissed" },
        ],
        "reviewThreads": [
            { "id": "1", "path": "login.txt", "originalLine": 42, "comments": build_pages("Rename this") },
            { "id": "2", "path": "login.txt", "isResolved": true, "comments": [build_comment("writer", "excluded resolved")] },
            { "id": "3", "path": "login.txt", "comments": [pending_comment] },
        ],
    });
    let permissions = json!({ "writer": "write", "reader": "read" });
    let prompt = create_forge().wait_for_feedback(&json!({ "permissions": permissions, "pullRequest": pull_request }));
    for expected in ["Add a changelog entry", "Split this function", "Rename this", "login.txt", "42"] {
        assert!(prompt.contains(expected), "{expected}: {prompt}");
    }
    assert!(!prompt.contains("excluded"), "{prompt}");
}
