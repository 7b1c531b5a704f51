//! GitLab, through the real `glab` and a local server.

use serde_json::{Value, json};

use super::local_server::{LocalForge, LocalForgeKind};

fn create_forge() -> LocalForge {
    LocalForge::with_pull_request(LocalForgeKind::GitLab)
}

/// Creates a forge that answers the GraphQL query, and one that rejects it.
fn create_forges_for_both_apis() -> [LocalForge; 2] {
    let forges = [create_forge(), create_forge()];
    let body = json!({ "errors": [{ "message": "Field 'failureMessage' doesn't exist on type 'CiJob'" }] });
    forges[1].set_fields(&json!({ "faults": [{ "pattern": "/api/graphql", "status": 200, "body": body }] }));
    forges
}

fn build_case(fields: Value, expected: &str) -> (Value, &str) {
    (json!({ "pullRequest": fields }), expected)
}

#[test]
fn list_with_pipeline_passes_only_on_success_of_head() {
    let build_pipeline_case =
        |status: &str, expected| build_case(json!({ "head_pipeline": { "status": status } }), expected);
    for forge in create_forges_for_both_apis() {
        forge.assert_listed_values("checks", &[
            build_pipeline_case("success", "passed"),
            build_pipeline_case("failed", "failed"),
            build_pipeline_case("canceled", "failed"),
            build_pipeline_case("running", "pending"),
            build_pipeline_case("skipped", "pending"),
            build_case(json!({ "head_pipeline": { "status": "success", "sha": "a".repeat(40) } }), "pending"),
            build_case(json!({ "head_pipeline": { "status": "success" }, "detailed_merge_status": "status_checks_must_pass" }), "pending"),
        ]);
    }
}

#[test]
fn list_with_unreported_ci_is_pending() {
    for forge in create_forges_for_both_apis() {
        forge.assert_listed_values(
            "checks",
            &[
                (json!({}), "none"),
                (json!({ "project": { "pipelines": [{ "id": 1 }] } }), "pending"),
                (json!({ "project": { "only_allow_merge_if_pipeline_succeeds": true } }), "pending"),
                build_case(json!({ "isPreparing": true }), "pending"),
            ],
        );
    }
}

#[test]
fn list_with_reviews_requires_all_approvals() {
    let approvers = json!([{ "id": 1 }]);
    for forge in create_forges_for_both_apis() {
        forge.assert_listed_values(
            "review",
            &[
                (json!({}), "none"),
                build_case(json!({ "approved_by": approvers }), "approved"),
                build_case(json!({ "approved_by": approvers, "approvals_left": 1 }), "none"),
                build_case(
                    json!({ "approved_by": approvers, "reviewers": [{ "state": "requested_changes" }] }),
                    "changes-requested",
                ),
            ],
        );
    }
}

#[test]
fn list_with_unchecked_merge_status_requests_conflict_check() {
    let forge = create_forge();
    forge.set_fields(&json!({ "pullRequest": { "detailed_merge_status": "unchecked" } }));
    forge.env.run_successfully("pr list");
    let url = forge.take_requests().pop().unwrap()["url"].to_string();
    assert!(url.contains("with_merge_status_recheck=true") && url.contains("iids%5B%5D=1"), "{url}");
}

#[test]
fn push_with_quick_actions_escapes_all_but_metadata() {
    let forge = LocalForge::new(LocalForgeKind::GitLab);
    forge.env.run_successfully("workspace push login --pr --body '/merge\n/label ~bug\n/usr/bin/env\n/Approve now'");
    assert_eq!(
        forge.get_record()["description"].as_str().unwrap().trim_end(),
        "\\/merge\n/label ~bug\n/usr/bin/env\n\\/Approve now"
    );
}

#[test]
fn merge_against_project_rules_is_refused() {
    let forge = create_forge();
    for (fields, options, expected_text) in [
        (json!({ "pullRequest": { "detailed_merge_status": "not_approved" } }), "", "not_approved"),
        (json!({ "pullRequest": { "user": { "can_merge": false } } }), "", "may not merge"),
        (json!({ "project": { "squash_option": "never" } }), "--squash", "does not allow squashing"),
        (json!({}), "--rebase", "merge commit"),
    ] {
        forge.assert_merge_refused(&fields, options, "PULL_REQUEST_MERGE_REFUSED", expected_text);
    }
    forge.assert_merge_refused(
        &json!({ "pullRequest": { "detailed_merge_status": "need_rebase" } }),
        "",
        "PULL_REQUEST_BEHIND_BASE",
        "workspace sync",
    );
}

#[test]
fn merge_with_required_squash_squashes() {
    let (result, record) = create_forge().run_merge(&json!({ "project": { "squash_option": "always" } }), "");
    result.assert_exit_code(0);
    assert_eq!((&record["state"], &record["squash"]), (&json!("merged"), &json!(true)));
}

#[test]
fn merge_with_merge_trains_joins_train() {
    let (result, record) = create_forge().run_merge(&json!({ "project": { "merge_trains_enabled": true } }), "");
    result.assert_exit_code(0);
    assert_eq!((&record["state"], &record["isOnTrain"]), (&json!("opened"), &json!(true)));
}

#[test]
fn merge_auto_without_approval_enables_auto_merge() {
    let fields = json!({ "pullRequest": { "detailed_merge_status": "not_approved" } });
    let (result, record) = create_forge().run_merge(&fields, "--auto");
    result.assert_exit_code(0);
    assert_eq!((&record["state"], &record["merge_when_pipeline_succeeds"]), (&json!("opened"), &json!(true)));
}

#[test]
fn watchdog_with_failed_job_sends_its_log() {
    let jobs = json!([
        { "id": 11, "name": "unit", "status": "failed", "failure_reason": "timeout" },
        { "id": 12, "name": "optional", "status": "failed", "allow_failure": true },
    ]);
    let fields = json!({
        "logs": { "11": "section_start:1:step_script\r\u{1b}[0Kassertion failed\n" },
        "pullRequest": { "head_pipeline": { "status": "failed", "jobs": jobs } },
    });
    for forge in create_forges_for_both_apis() {
        let prompt = forge.wait_for_feedback(&fields);
        assert!(["unit", "timeout", "assertion failed"].iter().all(|text| prompt.contains(text)), "{prompt}");
        assert!(!prompt.contains("optional") && !prompt.contains("section_start"), "{prompt}");
    }
}

#[test]
fn watchdog_with_notes_sends_only_unresolved_ones_of_developers() {
    let build_note = |id: u64, author_id: u64, body: &str| json!({ "id": id, "body": body, "author": { "id": author_id, "username": "someone" } });
    // The notes of the developer are on the second page.
    let mut notes: Vec<_> = (0..100).map(|id| build_note(id, 2 + id % 2, "excluded")).collect();
    notes.extend([build_note(100, 1, "excluded"), build_note(101, 1, "excluded"), build_note(102, 1, "Rename this")]);
    notes[100]["system"] = true.into();
    notes[101]["resolved"] = true.into();
    notes[102]["position"] = json!({ "new_path": "login.txt", "new_line": null, "old_line": 42 });
    let discussions: Vec<_> = notes.iter().map(|note| json!({ "notes": [note] })).collect();
    let fields = json!({ "accessLevels": { "1": 30, "2": 20 }, "pullRequest": { "discussions": discussions } });
    let prompt = create_forge().wait_for_feedback(&fields);
    assert!(["Rename this", "login.txt", "42"].iter().all(|text| prompt.contains(text)), "{prompt}");
    assert!(!prompt.contains("excluded"), "{prompt}");
}
