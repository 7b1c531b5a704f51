//! The wording of the errors of teams.

use insta::assert_snapshot;

use crate::support::*;
use crate::team::helpers::*;

/// Formats a command's output without the JSON line that `--json` adds to an error.
fn format_error(result: CommandResult) -> String {
    result.to_string().lines().filter(|line| !line.starts_with('{')).collect::<Vec<_>>().join("\n")
}

#[test]
fn team_start_with_invalid_config_matches_snapshots() {
    let env = create_team_environment();
    let start_with_member = |member: &str| {
        set_team_members(&env, &format!("lead = {{ role = 'lead' }}\n{member}"));
        env.run_inspan("team start")
    };
    assert_snapshot!(start_with_member("more = { role = 'lead' }"), @r#"
    error: the team in .inspan/config.toml is not valid: exactly one member must have `role = "lead"`
    hint: correct it with `$EDITOR .inspan/config.toml`
    [exit 1]
    "#);
    assert_snapshot!(start_with_member("more = { role = 'builder', reviews = true }"), @"
    error: the team in .inspan/config.toml is not valid: `more` is a builder, so it cannot have `reviews = true`
    hint: correct it with `$EDITOR .inspan/config.toml`
    [exit 1]
    ");
    assert_snapshot!(start_with_member("Lead = { role = 'builder' }"), @"
    error: the team in .inspan/config.toml is not valid: the name `lead` is reserved or already in use
    hint: correct it with `$EDITOR .inspan/config.toml`
    [exit 1]
    ");
    assert_snapshot!(start_with_member("more = { role = 'reveiwer' }"), @"
    error: there is no role `reveiwer`; did you mean `reviewer`?
    hint: correct the team's config, or write .inspan/team/roles/reveiwer.md to define a custom role
    [exit 1]
    ");
    assert_snapshot!(start_with_member("more = { role = 'tester' }"), @"
    error: .inspan/team/roles/tester.md is missing
    hint: create it with `inspan team init`
    [exit 1]
    ");
}

#[test]
fn team_commands_with_linked_files_match_snapshots() {
    let env = create_team_environment();
    write_file(env.home.join("secret"), "secret");
    env.run_shell(&env.repo.join(".inspan/team"), "ln -sf ~/secret roles/reviewer.md; ln -s ~/secret brain/notes.md");
    assert_snapshot!(env.run_inspan("team start"), @"
    error: .inspan/team/roles/reviewer.md is a symbolic link to a path outside the working tree
    hint: replace it with a regular file
    [exit 3]
    ");
    assert_snapshot!(env.run_inspan("team note hello"), @"
    error: .inspan/team/brain/notes.md is not a regular file, or its path contains a link
    hint: replace it with a regular file
    [exit 3]
    ");
}

#[test]
fn team_commands_with_running_team_match_snapshots() {
    let env = create_team_environment();
    let WorkerDirectories { builder, reviewer } = start_team(&env);
    assert_snapshot!(run_as_agent(&env, "builder", "team start"), @"
    error: the team already has a lead, `lead`
    hint: go to it with `inspan agent attach lead`, or stop it with `inspan agent stop lead`
    [exit 3]
    ");
    assert_snapshot!(run_as_agent(&env, "reviewer", "workspace commit team-builder -m Mine"), @"
    error: agent `reviewer` can commit only its own workspace, not `team-builder`
    hint: in your own directory, run `inspan workspace commit -m MESSAGE`
    [exit 3]
    ");

    assert_snapshot!(format_error(assign_builder(&env, "--base main~")), @"
    error: `builder` is at <commit>, not at the base <commit>
    hint: assign with `--base <commit>`, or update it with `inspan workspace sync team-builder`
    [exit 3]
    ");
    assert_snapshot!(format_error(assign_builder(&env, &format!("--base {}", "1".repeat(40)))), @"
    error: this repository has no commit <commit>
    [exit 1]
    ");
    env.run_successfully("agent send builder 'UNTIL: resume'");
    env.wait_for_state("builder", "working");
    assert_snapshot!(format_error(assign_builder(&env, "--base main")), @"
    error: `builder` is working, not idle
    hint: send it after the worker's next handoff; `inspan team status` shows its state
    [exit 3]
    ");
    env.resume_mock("resume");
    env.wait_for_state("builder", "idle");
    assign_builder(&env, "--base main").assert_exit_code(0);
    assert_snapshot!(format_error(assign_builder(&env, "--base main")), @"
    error: `builder` has not yet read assignment 1
    hint: send it after the worker's next handoff; `inspan team status` shows its state
    [exit 3]
    ");

    write_file(builder.join("cart"), "1");
    assert_snapshot!(format_error(send_handoff(&env, "builder", "")), @"
    error: workspace `team-builder` has uncommitted changes: cart
    hint: its agent or the user commits them with `inspan workspace commit team-builder -m MESSAGE`
    [exit 3]
    ");
    env.commit_file(&builder, "cart", "1");
    assert_snapshot!(format_error(send_handoff(&env, "builder", "--base main~")), @"
    error: the handoff's base is <commit>, but the assignment's is <commit>
    hint: omit `--base` and `--head`, or tell the lead with `--kind blocked`
    [exit 3]
    ");
    assert_snapshot!(format_error(send_handoff(&env, "builder", "--head main")), @"
    error: the handoff's head is <commit>, but the worktree's is <commit>
    hint: omit `--base` and `--head`, or tell the lead with `--kind blocked`
    [exit 3]
    ");

    assert_snapshot!(format_error(assign_review(&env, "main~")), @"
    error: the base <commit> is not an ancestor of the head <commit>
    hint: find their common ancestor with `git merge-base <commit> <commit>`
    [exit 3]
    ");
    env.commit_file(&reviewer, "README", "edited");
    assert_snapshot!(format_error(assign_review(&env, "main")), @"
    error: `reviewer` has made commits that are on no branch
    hint: keep them with `git branch NAME <commit>`
    [exit 3]
    ");
}

#[test]
fn team_start_inside_session_without_conversation_id_matches_snapshot() {
    let env = TestEnvironment::new();
    let command = env.spawn_command(env.build_inspan_command("team start").env("GEMINI_CLI", "1"));
    assert_snapshot!(command.wait_for_exit(), @"
    error: this conversation cannot be made the lead from inside: gemini does not expose the conversation's id
    hint: run this from a shell: `inspan team start --agent gemini`
    [exit 3]
    ");
}
