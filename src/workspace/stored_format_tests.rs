//! Pins the formats of workspaces and script runs in `state.db`, as of version 0.2.0.

use crate::db::format_assertions::assert_text_round_trip;
use crate::script::record::ScriptRunState;
use crate::workspace::WorkspacePhase;

#[test]
fn workspace_phase_every_variant_round_trips() {
    assert_text_round_trip::<WorkspacePhase>(&[
        "creating",
        "live",
        "shelving",
        "shelved",
        "removing",
        "removed",
        "returning",
        "refilling",
    ]);
}

#[test]
fn script_run_state_every_variant_round_trips() {
    assert_text_round_trip::<ScriptRunState>(&[
        "queued",
        "running",
        "succeeded",
        "failed",
        "timed-out",
        "stopped",
        "died",
    ]);
}
