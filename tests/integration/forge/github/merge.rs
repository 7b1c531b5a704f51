//! `pr merge`. The server merges whatever it is asked to, as GitHub does for an administrator.

use serde_json::json;

use super::create_forge;
use crate::support::wait_until;

#[test]
fn merge_blocked_by_rules_does_not_use_bypass() {
    let forge = create_forge();
    let blocked = json!({ "pullRequest": { "mergeStateStatus": "BLOCKED", "reviewDecision": "REVIEW_REQUIRED" } });
    forge.assert_merge_refused(&blocked, "", "PULL_REQUEST_MERGE_REFUSED", "requires an approving review");
    forge.assert_merge_refused(
        &json!({ "pullRequest": { "mergeStateStatus": "BEHIND" } }),
        "",
        "PULL_REQUEST_BEHIND_BASE",
        "workspace sync",
    );
    let linear_history = json!({ "baseRef": { "branchProtectionRule": { "requiresStatusChecks": false, "requiresLinearHistory": true } } });
    assert_eq!(forge.run_merge(&linear_history, "").1["mergeMethod"], "SQUASH");
}

#[test]
fn merge_with_restricted_methods_uses_allowed_one() {
    let forge = create_forge();
    let parameters = json!({ "__typename": "PullRequestParameters", "allowedMergeMethods": ["MERGE", "REBASE"] });
    let fields = json!({
        "repository": { "mergeCommitAllowed": false },
        "baseRef": { "rules": [{ "type": "PULL_REQUEST", "parameters": parameters }] },
    });
    forge.assert_merge_refused(&fields, "--squash", "PULL_REQUEST_MERGE_REFUSED", "only these merge methods: rebase");
    let (result, record) = forge.run_merge(&fields, "");
    result.assert_exit_code(0);
    assert_eq!((&record["state"], &record["mergeMethod"]), (&json!("MERGED"), &json!("REBASE")));
}

#[test]
fn merge_with_unknown_mergeability_queries_again() {
    let forge = create_forge();
    let mut unknown_record = forge.get_record();
    unknown_record["mergeStateStatus"] = "UNKNOWN".into();
    let build_fault =
        |record| json!({ "pattern": "query MergeState", "count": 1, "stateChange": { "pullRequests": [record] } });
    let faults = [build_fault(unknown_record), build_fault(forge.get_record())];
    assert_eq!(forge.run_merge(&json!({ "faults": faults }), "").1["state"], "MERGED");
}

#[test]
fn merge_with_merge_queue_enqueues() {
    let forge = create_forge();
    forge.set_fields(&json!({ "pullRequest": { "isMergeQueueEnabled": true } }));
    let blocked = json!({ "pullRequest": { "mergeStateStatus": "BLOCKED" } });
    forge.assert_merge_refused(&blocked, "", "PULL_REQUEST_MERGE_REFUSED", "Required reviews are missing");
    let (result, record) = forge.run_merge(&json!({}), "");
    result.assert_exit_code(0);
    assert_eq!((&record["state"], &record["isInMergeQueue"]), (&json!("OPEN"), &json!(true)));
}

#[test]
fn merge_auto_while_blocked_merges_once_rules_are_satisfied() {
    let forge = create_forge();
    forge.env.append_config("[forge]\npoll-seconds = 1");
    forge.set_fields(&json!({ "pullRequest": { "mergeStateStatus": "BLOCKED", "reviewDecision": "REVIEW_REQUIRED" } }));
    forge.env.run_successfully("pr merge login --auto --yes");
    assert_eq!(forge.get_record()["state"], "OPEN");
    forge.set_fields(&json!({ "pullRequest": { "mergeStateStatus": "CLEAN", "reviewDecision": "APPROVED" } }));
    wait_until("the merge", || forge.get_record()["state"] == "MERGED");
}
