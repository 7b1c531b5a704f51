//! Shows that each invariant can fail, by causing its fault on purpose.

use super::invariants::{Verdict, Violation};
use super::repository::ConfigScope;
use super::runner::Model;
use super::steps::{Action, Event, Step};

/// Runs a step with an optional `edit` and one `command`, both for the workspace `a`.
fn run_step(model: &mut Model, edit: Option<&'static str>, command: &'static str) -> Verdict {
    let build_action = |template| Action { template, workspace: "a", kill: None };
    let commands = vec![build_action(command)];
    model.run_step(&Step {
        event: Event::Nothing,
        edit: edit.map(build_action),
        creation_template: "",
        should_commit_edit: false,
        commands,
    })
}

/// Runs `edit`, and then `command`, which stands for a faulty command of inspan. Returns the violation.
fn provoke_violation(edit: &'static str, command: &'static str) -> Violation {
    let mut model = Model::new(ConfigScope::Global);
    run_step(&mut model, Some(edit), "workspace list").unwrap();
    run_step(&mut model, None, command).expect_err(&model.transcript)
}

const COMMIT_FILE: &str = "echo # > #; git add #; git commit -qm add-#";

#[test]
fn model_with_change_on_base_without_merge_reports_it() {
    let violation = provoke_violation(COMMIT_FILE, "workspace exec main -- git merge -q @");
    assert_eq!(violation, Violation::UnexplainedChange(vec!["work-2".into()]));
}

#[test]
fn model_with_merge_dropped_without_undo_reports_it() {
    let mut model = Model::new(ConfigScope::Global);
    run_step(&mut model, Some(COMMIT_FILE), "workspace merge @ --yes").unwrap();
    let verdict = run_step(&mut model, None, "workspace exec main -- git reset -q --hard HEAD~");
    assert_eq!(verdict, Err(Violation::RevertedChange(vec!["work-2".into()])));
}

#[test]
fn model_with_reported_merge_missing_from_base_reports_it() {
    let command = r#"workspace merge @ --yes > ~/report | cat; git reset -q --hard HEAD~; cat ~/report"#;
    assert_eq!(provoke_violation(COMMIT_FILE, command), Violation::UnmergedChange(vec!["work-2".into()]));
}

#[test]
fn model_with_submodule_commit_only_in_workspace_reports_it() {
    let edit = "cd lib; echo # > #; git add #; git commit -qm add-#; cd ..; git commit -qam Update";
    let violation = provoke_violation(edit, "workspace exec main -- git merge -q @");
    assert!(matches!(violation, Violation::UnfetchableSubmoduleCommit(_)), "{violation:?}");
}

#[test]
fn model_with_unsigned_commit_reports_it() {
    let violation = provoke_violation("echo # > #; git add #", "workspace exec @ -- git commit -qm # --no-gpg-sign");
    assert!(matches!(violation, Violation::UnsignedCommit(_)), "{violation:?}");
}

#[test]
fn model_with_commit_that_skipped_hook_reports_it() {
    let violation = provoke_violation("echo # > #; git add #", "workspace exec @ -- git commit -qm # --no-verify");
    assert!(matches!(violation, Violation::UncheckedCommit(_)), "{violation:?}");
}

#[test]
fn model_with_deleted_ignored_file_reports_it() {
    let violation = provoke_violation("echo # > #.ignored", "workspace exec @ -- git clean -qfx");
    assert_eq!(violation, Violation::LostWork(vec!["work-2".into()]));
}

#[test]
fn model_with_unreachable_commit_reports_it() {
    let violation = provoke_violation(COMMIT_FILE, "workspace exec @ -- git reset -q --soft HEAD~");
    assert_eq!(violation, Violation::LostWork(vec!["add-work-2".into()]));
}
