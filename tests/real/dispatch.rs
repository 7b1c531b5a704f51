//! Dispatch with real assistant programs.

use crate::rig::{Rig, real_tests};
use crate::support::*;

/// The conflict prompt contains this file name, which the mock model executes as a directive.
const CONFLICTED_FILE: &str = "RUN: sh resolve.sh";

/// Trusts the repository as the user would, which covers its workspaces. Returns the agent arguments for an unattended run.
pub fn trust_repository(rig: &Rig) -> &'static str {
    rig.run_successfully(&format!("agent start . --agent {} --name first", rig.assistant));
    rig.accept_trust_dialog("first");
    rig.wait_for_state("first", "idle");
    rig.run_successfully("agent stop first");
    if rig.assistant == "claude" { "-- '--allowedTools=Bash(sh *)'" } else { "" }
}

real_tests!(dispatch_with_dependency_failed_check_and_conflict_lands_every_card: claude, codex);
fn dispatch_with_dependency_failed_check_and_conflict_lands_every_card(rig: &Rig) {
    let scripts = [
        (CONFLICTED_FILE, "start\n".to_owned()),
        ("say.sh", format!("echo $1 > '{CONFLICTED_FILE}'")),
        ("resolve.sh", format!("sed -i '/^[<=>]/d' '{CONFLICTED_FILE}'")),
        ("parser.sh", "touch bad".into()),
        ("fix.sh", "mv bad parser".into()),
        ("user.sh", "cp parser user".into()),
        // No check passes before the jobs of both sides of the conflict have started.
        (
            "check.sh",
            "until git rev-parse -q --verify card-2 || git log main | grep card-2; do sleep 0.2; done
            test ! -e bad || { echo 'RUN: sh fix.sh'; false; }"
                .into(),
        ),
    ];
    for (file, content) in &scripts {
        rig.commit_file(&rig.repo, file, content);
    }
    let plan = "- [ ] Say one\n  RUN: sh say.sh one\n- [ ] Say two\n  RUN: sh say.sh two\n\
                - [ ] Use the parser\n  RUN: sh user.sh\n  - [ ] Write the parser\n    RUN: sh parser.sh\n";
    write_file(rig.home.join("plan.md"), plan);
    rig.run_successfully("board import ../plan.md");
    let assistant = rig.assistant;
    let agent_args = trust_repository(rig);

    let options = "--jobs 3 --check 'sh check.sh' --merge --until-empty --dialog-limit 10s --yes";
    let result = rig.run_successfully(&format!("board dispatch --agent {assistant} {options} {agent_args}"));
    result
        .assert_stderr_contains("the check failed")
        .assert_stderr_contains("it conflicts with `main`")
        .assert_stderr_contains("4 landed");
    assert!(["one\ntwo\n", "two\none\n"].contains(&read_file(rig.repo.join(CONFLICTED_FILE)).as_str()));
    assert!(rig.repo.join("user").exists() && !rig.repo.join("bad").exists());
    assert_eq!(rig.run_json("board list").as_array().unwrap().len(), 4);
    assert_eq!(rig.list_branches(), ["main"]);
    assert!(
        rig.run_json("board report").as_array().unwrap().iter().all(|card| card["tokens"]["output"].as_u64() > Some(0))
    );
}

real_tests!(dispatch_with_reviewer_and_spent_budget_lands_only_first_card: claude, codex);
fn dispatch_with_reviewer_and_spent_budget_lands_only_first_card(rig: &Rig) {
    let work_script = r#"case $INSPAN_AGENT in
        *-review) inspan board status-update CARD-1 "approve $(git rev-parse HEAD)";;
        *) touch work;;
    esac"#;
    rig.commit_file(&rig.repo, "work.sh", work_script);
    rig.run_successfully("board add Reviewed --desc 'RUN: sh work.sh'");
    rig.run_successfully("board add 'Over budget'");
    let assistant = rig.assistant;
    let agent_args = trust_repository(rig);

    let options = "--jobs 1 --token-budget 100 --no-check --merge --until-empty --dialog-limit 10s --yes";
    rig.run_successfully(&format!("board dispatch --agent {assistant} --reviewer {assistant} {options} {agent_args}"))
        .assert_stderr_contains("budget is spent");
    rig.run_successfully("board log CARD-1").assert_stdout_contains("by card-1-review");
    assert!(rig.repo.join("work").exists());
    assert_eq!(rig.run_json("board show CARD-2")["status"], "todo");
}

real_tests!(dispatch_after_api_error_prompts_agent_to_continue: claude, codex);
fn dispatch_after_api_error_prompts_agent_to_continue(rig: &Rig) {
    rig.run_successfully("board add Failing --desc 'FAIL: 400'");
    trust_repository(rig);
    let result =
        rig.run_inspan(&format!("board dispatch --agent {} --retry-delay 10ms --until-empty --yes", rig.assistant));
    result
        .assert_exit_code(1)
        .assert_stderr_contains("resting: an API error")
        .assert_stderr_contains("prompted to continue")
        .assert_stdout_contains("made no changes");
}
