//! Pins the formats of broker requests and their replies, as of version 0.2.0.

use serde_json::Value;

use crate::common::error::{Diagnostic, ErrorCode, ErrorKind};
use crate::db::format_assertions::{assert_json_round_trip, assert_text_round_trip};
use crate::service::broker::client::decode_reply;
use crate::service::broker::protocol::{BROKER_ERROR_WITHOUT_CODE, BrokerReply, BrokerRequest, RequestStage};
use crate::service::broker::server::BROKER_REQUESTER_NOT_RUNNING;
use crate::team::note::TeamNote;
use crate::team::status::MemberStatus;
use crate::workspace::changes::commit::CommitOutcome;

#[test]
fn broker_request_every_variant_round_trips() {
    assert_json_round_trip::<Vec<BrokerRequest>>(
        r#"[
            {"commit": {"message": "Add a menu"}},
            {
                "assign": {
                    "worker": "builder",
                    "base": "a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1",
                    "head": "b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2"
                }
            },
            {"note": {"text": "Use SQLite"}},
            "status"
        ]"#,
    );
}

#[test]
fn broker_reply_every_variant_round_trips() {
    assert_json_round_trip::<Vec<BrokerReply<Value>>>(
        r#"[
            {"Ok": {"files": 2}},
            {"Err": {"status": 3, "message": "the request was refused", "hint": "ask the lead"}}
        ]"#,
    );
}

#[test]
fn note_reply_json_round_trips() {
    assert_json_round_trip::<TeamNote>(
        r#"{"at": "2027-01-02T18:22:29.234Z", "from": "lead", "text": "Use SQLite", "path": "notes/lead.md"}"#,
    );
}

#[test]
fn status_reply_json_round_trips() {
    assert_json_round_trip::<MemberStatus>(
        r#"{
            "name": "builder",
            "role": "builder",
            "assistant": "claude",
            "state": "waiting",
            "reason": "permission",
            "check_in": {"state": "blocked", "summary": "Needs a review", "at": "2027-01-02T18:23:29.234Z"},
            "unread": 2,
            "workspace": "menu",
            "path": "/workspaces/menu",
            "branch": "team/menu",
            "commit": "a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1",
            "clean": true
        }"#,
    );
}

#[test]
fn commit_reply_json_round_trips() {
    assert_json_round_trip::<CommitOutcome>(
        r#"{"branch": "menu", "commit": "a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1", "files": 2}"#,
    );
}

#[test]
fn request_stage_every_variant_round_trips() {
    assert_text_round_trip::<RequestStage>(&["waiting", "dispatched", "running", "answered"]);
}

#[test]
fn decode_reply_without_code_keeps_exit_status() {
    let error = decode_reply::<Value>(r#"{"Err": {"status": 3, "message": "refused", "hint": "ask"}}"#).unwrap_err();
    let diagnostic = Diagnostic::from_error(&error);
    assert_eq!(diagnostic.code, ErrorCode { name: BROKER_ERROR_WITHOUT_CODE.name, kind: ErrorKind::Refused });
    assert_eq!(diagnostic.message, "refused");
    assert_eq!(diagnostic.hint.as_deref(), Some("ask"));
}

#[test]
fn decode_reply_with_code_returns_that_code() {
    let reply: BrokerReply<Value> = Err(Diagnostic::new(BROKER_REQUESTER_NOT_RUNNING, "refused").into());
    let json = serde_json::to_string(&reply).unwrap();
    assert_eq!(json, r#"{"Err":{"status":3,"code":"BROKER_REQUESTER_NOT_RUNNING","message":"refused","hint":null}}"#);
    assert_eq!(Diagnostic::from_error(&decode_reply::<Value>(&json).unwrap_err()).code, BROKER_REQUESTER_NOT_RUNNING);
}
