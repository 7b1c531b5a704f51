//! Dispatch with real assistant programs, through the pull requests of a real Gitea.

use serde_json::Value;

use crate::dispatch::trust_repository;
use crate::rig::Rig;
use crate::support::*;

#[test]
#[ignore = "needs the rig: tests/run real"]
fn dispatch_pr_with_claude_takes_plan_through_protected_branch() {
    take_plan_through_protected_branch(Rig::new("claude"));
}

#[test]
#[ignore = "needs the rig: tests/run real"]
fn dispatch_pr_with_codex_takes_plan_through_protected_branch() {
    take_plan_through_protected_branch(Rig::new("codex"));
}

/// The first card fails CI once. The second depends on it, starts stacked on it, and gets a requested change.
fn take_plan_through_protected_branch(mut rig: Rig) {
    let scripts = [
        ("parser.sh", "echo broken > parser"),
        ("fix.sh", "echo working > parser"),
        ("user.sh", "cp parser user"),
        ("document.sh", "echo documented >> user"),
    ];
    for (file, content) in scripts {
        rig.commit_file(&rig.repo, file, content);
    }
    let gitea = GiteaRepository::create_protected(&mut rig, &["ci"], 1);
    rig.append_config("[forge]\npoll-seconds = 1");
    let plan = "- [ ] Use the parser\n  RUN: sh user.sh\n  - [ ] Write the parser\n    RUN: sh parser.sh\n";
    write_file(rig.home.join("plan.md"), plan);
    rig.run_successfully("board import ../plan.md");
    let agent_args = trust_repository(&rig);
    let options = "--check 'test -e parser' --pr --merge --until-empty --dialog-limit 10s --yes";
    let mut dispatch = rig.spawn_inspan(&format!("board dispatch --agent {} {options} {agent_args}", rig.assistant));

    let mut wait_for_pull_request = |number: usize, description: &str, condition: &dyn Fn(&Value) -> bool| {
        wait_for(description, || {
            assert!(!dispatch.has_exited(), "dispatch ended early:\n{}", rig.run_inspan("board report"));
            gitea.list_pull_requests().into_iter().nth(number - 1).filter(condition)
        })
    };
    let get_head = |pull_request: &Value| pull_request["head"]["sha"].as_str().unwrap().to_owned();
    let [failure_text, review_text] = ["The parser is broken", "Document this"].map(|text| rig.make_unique_text(text));

    let broken_head = get_head(&wait_for_pull_request(1, "the first pull request", &|_| true));
    gitea.set_commit_status(&broken_head, "ci", "failure", &format!("{failure_text} RUN: sh fix.sh"));
    let parent = wait_for_pull_request(1, "the repair", &|parent| get_head(parent) != broken_head);
    gitea.pass_check(1, "ci");

    let child = wait_for_pull_request(2, "the stacked pull request", &|_| true);
    assert_eq!(child["base"]["ref"], parent["head"]["ref"]);
    gitea.pass_check(2, "ci");
    let line_comment = format!("{review_text} RUN: sh document.sh");
    gitea.submit_review(GiteaUser::Reviewer, 2, "REQUEST_CHANGES", "", &[("user", 1, &line_comment)]);
    wait_for_pull_request(2, "the requested change", &|changed| get_head(changed) != get_head(&child));
    gitea.pass_check(2, "ci");

    gitea.approve_pull_request(1);
    wait_for_pull_request(2, "the retargeted pull request", &|child| child["base"]["ref"] == "main");
    // Dispatch may still replay the child on `main`, which needs a new check and a new approval.
    let mut approved_head = String::new();
    wait_until("the last merge", || {
        let child = gitea.get_pull_request(2);
        if child["merged"] == false && get_head(&child) != approved_head {
            approved_head = get_head(&child);
            gitea.approve_pull_request(2);
            gitea.set_commit_status(&approved_head, "ci", "success", "");
        }
        child["merged"] == true
    });
    dispatch.wait_for_exit().assert_exit_code(0).assert_stderr_contains("2 landed");

    rig.run_git("fetch --quiet origin");
    assert_eq!(rig.run_git("show origin/main:user"), "working\ndocumented");
    assert_eq!(list_field_values(&rig, "board list", "status"), ["done", "done"]);
    assert_eq!(gitea.list_pull_requests().len(), 2);
    assert_eq!(rig.find_model_prompts(&failure_text).len(), 1);
    let review_prompts = rig.find_model_prompts(&review_text);
    assert!(review_prompts.len() == 1 && review_prompts[0].contains("user:1"), "{review_prompts:?}");
}
