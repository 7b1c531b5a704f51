//! Pins the JSON that the `pull_requests` and `workspaces` tables store about pull requests.

use crate::db::format_assertions::assert_json_round_trip;
use crate::forge::types::{ForgeKind, ForgeRepository, PullRequestStatus};
use crate::pull_request::record::{HeadChange, RequestedMerge};
use crate::workspace::base::ForgeMerge;

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

#[test]
fn pull_request_columns_stored_json_round_trips() {
    let with_commit = |json: &str| json.replace("COMMIT", COMMIT);
    assert_json_round_trip::<(ForgeKind, ForgeRepository)>(r#"["gitea", {"host": "a.test", "path": "o/r"}]"#);
    assert_json_round_trip::<RequestedMerge>(&with_commit(
        r#"{"commit": "COMMIT", "method": "squash", "last_attempt": null}"#,
    ));
    assert_json_round_trip::<HeadChange>(&with_commit(
        r#"{"old_head": "COMMIT", "new_head": "COMMIT", "pushed_at": "2027-01-02T18:24:29.234Z"}"#,
    ));
    assert_json_round_trip::<ForgeMerge>(&with_commit(
        r#"{"commit": "COMMIT", "base_ref": "refs/remotes/origin/main", "observed_at": "2027-01-02T18:24:29.234Z",
            "is_fetched": true}"#,
    ));
    assert_json_round_trip::<PullRequestStatus>(&with_commit(
        r#"{"number": 7, "url": "https://a.test/o/r/pulls/7", "base": "main", "head_commit": "COMMIT", "state": "open",
            "checks": "failed", "review": "changes-requested", "has_conflicts": false, "is_merge_scheduled": false,
            "failed_checks": [{"id": "1", "name": "test", "description": "", "url": null, "job_id": null}],
            "comments_version": "3"}"#,
    ));
}
