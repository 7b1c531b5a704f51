//! Pins the formats of dispatch jobs and settings in `state.db`.

use crate::db::format_assertions::assert_json_round_trip;
use crate::dispatch::job::Job;
use crate::dispatch::pull_request::progress::PullRequestProgress;
use crate::dispatch::settings::DispatchSettings;
use crate::dispatch::state_machine::JobStage;

#[test]
fn job_stored_json_round_trips() {
    assert_json_round_trip::<Job>(
        r#"{
            "card": "CARD-7",
            "title": "Add a menu",
            "name": "card-7",
            "renamed": "menu",
            "stage": {"ended": "needs-you"},
            "since": "2027-01-02T18:01:29.234Z",
            "taken_at": "2027-01-02T18:02:29.234Z",
            "detail": "the check failed",
            "errand": {
                "note": "Fix the check",
                "heard": true,
                "starting": true,
                "after_turn": 3,
                "arrived_at": "2027-01-02T18:03:29.234Z",
                "at_trust_dialog": true,
                "stuck_since": "2027-01-02T18:04:29.234Z",
                "at_usage_limit": true,
                "errors": 4,
                "limit_waits": 5,
                "crashes": 6
            },
            "launches": {"card-7": "t480440e69ed2fab"},
            "review": {"agent": "card-7-review", "log_length": 7},
            "merging": {
                "ours": "a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1",
                "theirs": "b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2"
            },
            "commit": "a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1",
            "evidence": ["check passed at a1a1a1a1a1"],
            "returns": 2,
            "sent_back": ["the check failed; sent back (1 of 2)"],
            "faults": 1,
            "last_fault": "git failed",
            "check_begun": true,
            "task": "8d8d8d8d8d8d8d8d8d8d8d8d8d8d8d8d8d8d8d8d8d8d8d8d8d8d8d8d8d8d8d8d",
            "finished": true,
            "unsent": "Resolve the conflict",
            "earlier": {
                "at": "2027-01-02T18:05:29.234Z",
                "reason": "its agent was stopped",
                "unsent": "Fix the test",
                "left_waiting": ["t480440e69ed2fab", 8]
            },
            "worked": {"secs": 90, "nanos": 500000000},
            "tokens": {"conversation-1": {"input": 100, "cached": 101, "output": 102}},
            "spent_before": 9
        }"#,
    );
}

#[test]
fn pull_request_progress_stored_json_round_trips() {
    assert_json_round_trip::<PullRequestProgress>(
        r#"{
            "workspace": "w480440e69ed2fab",
            "pushed_at": "2027-01-02T18:01:29.234Z",
            "ancestors": [{"card": "CARD-6", "workspace": "w590551f70fe3abc"}],
            "parent_commit": "a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1",
            "superseded_number": 3,
            "rework_count_offset": 1,
            "update_count": 2,
            "needs_base_update": true,
            "requested_dependencies": ["CARD-5"],
            "last_attempt": null,
            "is_merge_blocked": true
        }"#,
    );
}

#[test]
fn job_stage_every_variant_round_trips() {
    assert_json_round_trip::<Vec<JobStage>>(
        r#"[
            "claiming",
            "briefing",
            "working",
            {"resting": "2027-01-02T18:06:29.234Z"},
            "checking",
            "judging",
            "landing",
            "catching-up",
            "pushing",
            "awaiting-checks",
            "entering-review",
            "awaiting-review",
            "merging-pull-request",
            "applying-feedback",
            "updating-branch",
            {"closing": "landed"},
            {"closing": "review"},
            {"closing": "needs-you"},
            {"closing": "withdrawn"},
            {"ended": "landed"},
            {"ended": "review"},
            {"ended": "needs-you"},
            {"ended": "withdrawn"}
        ]"#,
    );
}

#[test]
fn dispatch_settings_stored_json_round_trips() {
    assert_json_round_trip::<DispatchSettings>(
        r#"{
            "jobs": 3,
            "assistant": "claude",
            "agent_args": ["--model", "large"],
            "reviewer": "codex",
            "base": "refs/heads/main",
            "check_command": "make test",
            "checks": true,
            "merge": true,
            "until_empty": true,
            "limits": {
                "time": {"secs": 3600, "nanos": 500000000},
                "patience": {"secs": 300, "nanos": 500000000},
                "retry_delay": {"secs": 30, "nanos": 500000000},
                "tokens": 50000
            }
        }"#,
    );
}
