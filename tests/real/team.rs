//! A team of real agents, which needs no key press once the repository is trusted.

use std::time::Instant;

use serde_json::Value;

use crate::rig::{Rig, real_tests};
use crate::support::*;

/// The identity file of each member, which holds directives for the mock model.
const MEMBER_IDENTITIES: [(&str, &str); 3] = [
    (
        "lead",
        "WHEN Please greet DO inspan mail send builder 'Add a greeting' --kind assignment --base main
WHEN Greeting added DO inspan mail send reviewer 'Check the greeting' --kind assignment --base main --head team-builder
WHEN Verdict: approve DO inspan team status
WHEN Verdict: approve DO inspan mail send human 'Approved and ready'",
    ),
    (
        "builder",
        "WHEN Add a greeting DO touch greeting
WHEN Add a greeting DO inspan workspace commit -m 'Greet the customer'
WHEN Add a greeting DO inspan team note 'Greetings are short'
WHEN Add a greeting DO inspan mail send lead 'Greeting added' --kind handoff",
    ),
    ("reviewer", "WHEN Check the greeting DO inspan mail send lead 'Verdict: approve' --kind handoff"),
];

/// Commits a team, and trusts the primary checkout, which covers its worktrees.
fn prepare_team(rig: &Rig) {
    rig.append_config(&format!("[agent]\ndefault = {:?}", rig.assistant));
    rig.run_successfully("team init");
    for (name, identity) in MEMBER_IDENTITIES {
        write_file(rig.repo.join(format!(".inspan/team/identities/{name}.md")), identity);
    }
    // Claude Code needs the user's permission for the builder's edit, but not for inspan's commands.
    write_file(rig.repo.join(".claude/settings.json"), r#"{"permissions": {"allow": ["Bash(touch greeting)"]}}"#);
    rig.run_shell(&rig.repo, "git add -A; git commit -qm 'Add a team'; inspan trust allow --yes");
    rig.run_successfully("agent start main --name first");
    rig.accept_trust_dialog("first");
    rig.wait_for_state("first", "idle");
    rig.run_successfully("agent stop first");
}

/// Waits for a message with `body`, and returns the whole mail log.
fn wait_for_mail(rig: &Rig, body: &str) -> Vec<Value> {
    let capture_screens =
        || MEMBER_IDENTITIES.map(|(name, _)| rig.run_inspan(&format!("agent capture {name}")).stdout).join("\n");
    let started_at = Instant::now();
    wait_for(body, || {
        // Fails before `wait_for` does, to print the screens and the journal.
        assert!(
            started_at.elapsed() < WAIT_TIMEOUT * 3 / 4,
            "{}\n{}",
            capture_screens(),
            rig.run_successfully("watchdog journal")
        );
        let messages = rig.run_json("mail log").as_array().unwrap().clone();
        messages.iter().any(|message| message["body"] == body).then_some(messages)
    })
}

real_tests!(team_start_with_task_for_lead_ends_with_reviewed_commit: claude, codex);
fn team_start_with_task_for_lead_ends_with_reviewed_commit(rig: &Rig) {
    prepare_team(rig);
    rig.run_successfully("team start");
    rig.run_successfully("mail send lead 'Please greet the customer'");
    let messages = wait_for_mail(rig, "Approved and ready");

    let format_header =
        |message: &Value| format!("{} {} {}", message["from"], message["kind"], message["to"][0]).replace('"', "");
    let expected_headers = [
        "human message lead",
        "lead assignment builder",
        "builder handoff lead",
        "lead assignment reviewer",
        "reviewer handoff lead",
        "lead message human",
    ];
    assert_eq!(messages.iter().map(format_header).collect::<Vec<_>>(), expected_headers);

    assert_eq!(rig.run_git("log --format=%s --name-only main..team-builder"), "Greet the customer\n\ngreeting");
    let base = rig.run_git("rev-parse main");
    let head = rig.run_git("rev-parse team-builder");
    for message in &messages[2..5] {
        assert_eq!(message["base"], base);
        assert_eq!(message["head"], head);
    }
    let reviewer = rig.get_list_row("team status", "reviewer");
    assert_eq!(reviewer["commit"], head);
    assert_eq!(reviewer["branch"], Value::Null);
    assert!(read_file(rig.repo.join(".inspan/team/brain/notes.md")).contains("builder: Greetings are short"));

    // Only a sandboxed agent sends broker requests: two assignments, a commit, a note and a status.
    let broker_request_count = read_logs(rig).matches("serving request").count();
    assert_eq!(broker_request_count, if rig.assistant == "codex" { 5 } else { 0 });
}

real_tests!(team_start_in_external_conversation_makes_it_the_lead: claude, codex);
fn team_start_in_external_conversation_makes_it_the_lead(rig: &Rig) {
    let output = start_team_from_conversation(rig, "danger-full-access");
    assert!(output.contains("goes on as agent `lead`"), "{output}\n{}", rig.run_inspan("agent capture lead"));
    assert_lead_continues_conversation(rig);
}

real_tests!(team_start_in_sandboxed_conversation_prints_command_that_makes_it_the_lead: codex);
fn team_start_in_sandboxed_conversation_prints_command_that_makes_it_the_lead(rig: &Rig) {
    let output = start_team_from_conversation(rig, "workspace-write");
    let (_, hinted_command) = output.split_once("from a shell: `inspan ").unwrap_or_else(|| panic!("{output}"));
    rig.run_successfully(hinted_command.trim_end().trim_end_matches('`'));
    assert_lead_continues_conversation(rig);
}

/// Runs `team start` from a conversation that inspan did not start, and returns the command's output.
fn start_team_from_conversation(rig: &Rig, codex_sandbox_mode: &str) -> String {
    prepare_team(rig);
    let directive = "WHEN Your role in a team is lead DO inspan mail send human 'I lead'";
    let prompt = format!("Remember this\n{directive}\nRUN: inspan team start > output 2>&1");
    let options: &[&str] = match rig.assistant {
        "claude" => &["-p", "--permission-mode", "manual", "--allowedTools=Bash"],
        _ => &["exec", "--sandbox", codex_sandbox_mode, "-c", "allow_login_shell=false"],
    };
    let mut command = rig.build_command(rig.assistant);
    let result = rig.spawn_command(command.args(options).arg("--").arg(prompt)).wait_for_exit().assert_exit_code(0);
    eprintln!("{result}");
    read_file(rig.repo.join("output"))
}

fn assert_lead_continues_conversation(rig: &Rig) {
    // Only the external conversation has the directive, and only a mail message contains its trigger.
    assert_eq!(wait_for_mail(rig, "I lead").pop().unwrap()["from"], "lead");
    wait_until("the lead's hooks to report the turn", || rig.run_inspan("agent reply lead").stdout.contains("done"));
}
