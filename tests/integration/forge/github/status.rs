//! The checks and the review state in `pr list`.

use serde_json::{Value, json};

use super::create_forge;

fn build_run(name: &str, conclusion: &str) -> Value {
    json!({ "name": name, "conclusion": conclusion })
}

fn build_fields(checks: impl serde::Serialize) -> Value {
    json!({ "pullRequest": { "checks": checks } })
}

#[test]
fn list_with_runs_and_statuses_combines_both() {
    let success = build_run("test", "SUCCESS");
    let build_case = |check: Value, expected| (build_fields([&success, &check]), expected);
    create_forge().assert_listed_values(
        "checks",
        &[
            build_case(json!({ "context": "deploy", "state": "SUCCESS" }), "passed"),
            build_case(json!({ "context": "deploy", "state": "PENDING" }), "pending"),
            build_case(json!({ "context": "deploy", "state": "ERROR" }), "failed"),
            build_case(json!({ "name": "lint" }), "pending"),
            build_case(build_run("lint", "SKIPPED"), "passed"),
            build_case(build_run("lint", "NEUTRAL"), "passed"),
            build_case(build_run("lint", "CANCELLED"), "failed"),
            build_case(build_run("lint", "TIMED_OUT"), "failed"),
        ],
    );
}

#[test]
fn list_with_repeated_runs_uses_latest_of_each_workflow() {
    let build_workflow_run = |suite_id: u64, workflow: &str, conclusion: &str| {
        let run = json!({ "event": "pull_request", "workflow": { "id": workflow } });
        json!({ "name": "test", "conclusion": conclusion, "checkSuite": { "databaseId": suite_id, "workflowRun": run } })
    };
    let build_case =
        |later: Value, expected| (build_fields([build_workflow_run(1, "ci", "CANCELLED"), later]), expected);
    let mut unfinished_run = build_workflow_run(2, "ci", "SUCCESS");
    unfinished_run["checkSuite"]["status"] = "IN_PROGRESS".into();
    create_forge().assert_listed_values(
        "checks",
        &[
            build_case(build_workflow_run(2, "ci", "SUCCESS"), "passed"),
            build_case(build_workflow_run(2, "ci", "SKIPPED"), "failed"),
            build_case(build_workflow_run(2, "release", "SUCCESS"), "failed"),
            build_case(build_workflow_run(1, "ci", "SUCCESS"), "failed"),
            build_case(unfinished_run, "pending"),
        ],
    );
}

#[test]
fn list_with_unreported_ci_is_pending() {
    let passed_commit = json!({ "__typename": "Commit", "statusCheckRollup": { "state": "SUCCESS" } });
    create_forge().assert_listed_values(
        "checks",
        &[
            (json!({}), "none"),
            (json!({ "repository": { "object": { "__typename": "Tree", "oid": "a".repeat(40) } } }), "pending"),
            (json!({ "repository": { "defaultBranchRef": { "target": passed_commit } } }), "pending"),
            (json!({ "repository": { "pullRequests": [{ "commits": [{ "commit": passed_commit }] }] } }), "pending"),
            (json!({ "baseRef": { "rules": [{ "type": "WORKFLOWS" }] } }), "pending"),
            (json!({ "pullRequest": { "workflowDirectory": { "name": "workflows" } } }), "pending"),
            (
                json!({ "pullRequest": { "lastCommit": "a".repeat(40), "checks": [build_run("test", "SUCCESS")] } }),
                "pending",
            ),
        ],
    );
}

#[test]
fn list_with_unreported_required_check_is_pending() {
    let forge = create_forge();
    forge.set_fields(&build_fields([build_run("lint", "SUCCESS")]));
    let build_protection = |name: &str| json!({ "requiresStatusChecks": true, "requiredStatusCheckContexts": [name] });
    let parameters =
        json!({ "__typename": "RequiredStatusChecksParameters", "requiredStatusChecks": [{ "context": "test" }] });
    let forbidden = json!({ "error": "FORBIDDEN" });
    forge.assert_listed_values(
        "checks",
        &[
            (json!({ "baseRef": { "branchProtectionRule": build_protection("test") } }), "pending"),
            (
                json!({ "baseRef": { "branchProtectionRule": forbidden, "refUpdateRule": build_protection("test") } }),
                "pending",
            ),
            (
                json!({ "baseRef": { "branchProtectionRule": forbidden, "refUpdateRule": build_protection("lint") } }),
                "passed",
            ),
            (
                json!({ "baseRef": { "rules": [{ "type": "REQUIRED_STATUS_CHECKS", "parameters": parameters }] } }),
                "pending",
            ),
        ],
    );
}

#[test]
fn list_with_several_pages_of_checks_reads_last_page() {
    let forge = create_forge();
    forge.set_fields(&json!({ "baseRef": { "refUpdateRule": { "requiredStatusCheckContexts": ["last"] } } }));
    let build_case = |last: Value, expected| {
        let checks: Vec<_> = (0..210).map(|index| build_run(&format!("job{index}"), "SUCCESS")).chain([last]).collect();
        (build_fields(checks), expected)
    };
    forge.assert_listed_values(
        "checks",
        &[
            build_case(build_run("last", "SUCCESS"), "passed"),
            build_case(build_run("last", "FAILURE"), "failed"),
            build_case(build_run("other", "SUCCESS"), "pending"),
        ],
    );
}

#[test]
fn list_with_reviews_combines_them_with_decision() {
    let build_case = |decision: Option<&str>, states: &[&str], expected| {
        let reviews: Vec<_> = states.iter().map(|state| json!({ "id": state, "state": state })).collect();
        (json!({ "pullRequest": { "reviewDecision": decision, "latestOpinionatedReviews": reviews } }), expected)
    };
    create_forge().assert_listed_values(
        "review",
        &[
            build_case(None, &["APPROVED"], "approved"),
            build_case(None, &["DISMISSED"], "none"),
            build_case(None, &["APPROVED", "CHANGES_REQUESTED"], "changes-requested"),
            build_case(Some("REVIEW_REQUIRED"), &["APPROVED"], "none"),
            build_case(Some("APPROVED"), &["APPROVED"], "approved"),
        ],
    );
}
