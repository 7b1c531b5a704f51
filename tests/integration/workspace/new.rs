//! `workspace new`: names, bases, branches, concurrency and rollback.

use std::path::PathBuf;

use insta::assert_snapshot;

use crate::support::*;

fn count_workspaces(env: &TestEnvironment) -> usize {
    env.run_json("workspace list").as_array().unwrap().len()
}

/// Starts `workspace new a` with a smudge filter that blocks, and returns the command and the filter's process group.
fn spawn_blocked_creation(env: &TestEnvironment) -> (RunningCommand, String) {
    env.commit_file(&env.repo, ".gitattributes", "README filter=slow\n");
    env.run_git("config --global filter.slow.smudge 'cut -d\" \" -f5 /proc/$$/stat > ~/group; sleep 600'");
    let command = env.spawn_inspan("workspace new a");
    let group_id = wait_for("the checkout", || {
        std::fs::read_to_string(env.home.join("group")).ok().filter(|line| line.ends_with('\n'))
    });
    (command, group_id.trim().to_owned())
}

/// Asserts that the creation of [`spawn_blocked_creation`] left no branch, and that it can be repeated.
fn assert_creation_rolled_back(env: &TestEnvironment) {
    assert_eq!(env.list_branches(), ["main"]);
    env.run_git("config --global --unset filter.slow.smudge");
    env.run_successfully("workspace new a");
}

#[test]
fn new_with_defaults_creates_branch_worktree_and_session() {
    let env = TestEnvironment::new();
    assert_snapshot!(env.run_inspan("workspace new login"), @"Created workspace `login` on branch `login` from `main` (<commit>) at ~/.local/share/inspan/workspaces/shop/login");
    let directory = PathBuf::from(env.run_successfully("workspace path login").stdout.trim_end());
    assert_eq!(read_file(directory.join("README")), "hello\n");
    assert_eq!(env.run_git_in(&directory, ["status", "--short", "--branch"]), "## login");
    wait_until("the shell", || {
        env.run_tmux("list-panes -a -F '#{pane_current_path}'") == directory.display().to_string()
    });
    assert_snapshot!(env.run_inspan("workspace list"), @r"
    NAME   CHANGES  AHEAD  BEHIND  BRANCH  BASE  PATH
    main   clean    -      -       main    -     ~/shop
    login  clean    0      0       login   main  ~/.local/share/inspan/workspaces/shop/login
    ");
}

#[test]
fn new_with_case_variant_of_existing_name_fails() {
    let env = TestEnvironment::new();
    env.create_workspace("login", "");
    env.run_failing("workspace new LOGIN", 1, "WORKSPACE_ALREADY_EXISTS").assert_stderr_contains("`login`");
}

#[test]
fn new_with_remote_base_sets_no_upstream() {
    let env = TestEnvironment::new();
    let origin = env.add_origin();
    let original_tip = env.run_git_in(&origin, ["rev-parse", "main"]);
    env.run_git("config push.default upstream");
    let directory = env.create_workspace("feature", "--base origin/main");
    env.commit_file(&directory, "new", "x");
    assert_eq!(env.run_git("for-each-ref --format=%(upstream) refs/heads/feature"), "");
    env.run_shell(&directory, "git push || true");
    assert_eq!(env.run_git_in(&origin, ["rev-parse", "main"]), original_tip);
}

#[test]
fn new_with_twenty_concurrent_names_creates_all() {
    let env = TestEnvironment::new();
    env.add_origin();
    let commands: Vec<RunningCommand> =
        (0..20).map(|index| env.spawn_inspan(&format!("workspace new w{index} --base origin/main"))).collect();
    for command in commands {
        command.wait_for_exit().assert_exit_code(0);
    }
    assert_eq!(env.list_branches().len(), 21);
    let rows = env.run_json("workspace list");
    let clean_rows = rows.as_array().unwrap().iter().filter(|row| row["state"] == "live" && row["dirty"] == false);
    assert_eq!(clean_rows.count(), 21);
    assert_eq!(env.run_tmux("list-sessions").lines().count(), 20);
}

#[test]
fn new_with_one_name_concurrently_succeeds_once() {
    let env = TestEnvironment::new();
    let commands: Vec<RunningCommand> = (0..6).map(|_| env.spawn_inspan("workspace new same")).collect();
    let success_count =
        commands.into_iter().map(RunningCommand::wait_for_exit).filter(|result| result.exit_code == 0).count();
    assert_eq!(success_count, 1);
    assert_eq!(env.get_list_row("workspace list", "same")["state"], "live");
}

#[test]
fn new_inside_another_workspace_uses_default_base_and_directory() {
    let env = TestEnvironment::new();
    let first_directory = env.create_workspace("first", "");
    env.commit_file(&first_directory, "deep/file", "x");
    env.run_inspan_in(&first_directory.join("deep"), "workspace new second")
        .assert_exit_code(0)
        .assert_stderr_contains("from `main`");
    let row = env.get_list_row("workspace list", "second");
    assert_eq!(row["path"], first_directory.with_file_name("second").display().to_string());
    assert_eq!(row["head"], env.run_git("rev-parse main"));
}

#[test]
fn new_with_head_as_base_starts_at_the_enclosing_workspace() {
    let env = TestEnvironment::new();
    let first_directory = env.create_workspace("first", "");
    let commit = env.commit_file(&first_directory, "file", "x");
    env.run_inspan_in(&first_directory, "workspace new stacked --base HEAD")
        .assert_exit_code(0)
        .assert_stderr_contains("from `first`");
    assert_eq!(env.run_git("rev-parse stacked"), commit);
}

#[test]
fn new_without_base_prefers_remote_head_then_conventional_name_then_current_branch() {
    let env = TestEnvironment::new();
    env.run_git("branch -m trunk");
    env.run_successfully("workspace new a").assert_stderr_contains("from `trunk`");
    env.run_git("branch master");
    env.run_successfully("workspace new b").assert_stderr_contains("from `master`");
    env.run_git("update-ref refs/remotes/origin/next HEAD");
    env.run_git("symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/next");
    env.run_successfully("workspace new c").assert_stderr_contains("from `origin/next`");
}

#[test]
fn new_with_each_kind_of_base_starts_at_its_commit() {
    let env = TestEnvironment::new();
    let old_commit = env.run_git("rev-parse HEAD");
    env.run_shell(&env.repo, "git tag release; git tag v1; git update-ref refs/remotes/origin/dev HEAD");
    let new_commit = env.commit_file(&env.repo, "later", "x");
    // The branch takes precedence over the tag of the same name.
    env.run_git("branch release");
    for (base, expected_head) in
        [("release", &new_commit), ("v1", &old_commit), ("dev", &old_commit), ("main~1", &old_commit)]
    {
        let workspace = env.run_json(&format!("workspace new from-{} --base {base}", &base[..2]));
        assert_eq!(workspace["head"], *expected_head, "{base}");
    }
    assert!(!env.list_branches().contains(&"dev".into()));
}

#[test]
fn new_with_invalid_base_fails() {
    let env = TestEnvironment::new();
    env.run_failing("workspace new x --base mian", 1, "WORKSPACE_BASE_NOT_FOUND").assert_stderr_contains("`mian`");
    env.run_failing("workspace new x --base=--orphan", 2, "INVALID_ARGUMENT");
}

#[test]
fn new_with_existing_branch_neither_moves_nor_owns_it() {
    let env = TestEnvironment::new();
    env.run_git("branch old");
    env.commit_file(&env.repo, "later", "x");
    env.run_successfully("workspace new old").assert_stderr_contains("existing branch `old`");
    assert_eq!(env.get_list_row("workspace list", "old")["behind"], 1);
    env.run_successfully("workspace remove old --yes").assert_stderr_contains("branch `old` was kept");
    assert_eq!(env.list_branches(), ["main", "old"]);
}

#[test]
fn new_with_failing_checkout_rolls_back_only_what_it_created() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, ".gitattributes", "README filter=broken\n");
    env.run_git("branch old");
    env.run_git("config --global filter.broken.smudge false");
    env.run_git("config --global filter.broken.required true");
    env.add_origin();
    env.run_shell(&env.repo, "git push -q origin $(git commit-tree -p HEAD -m Ahead HEAD^{tree}):refs/heads/topic");
    for arguments in ["fresh", "old", "--from origin/topic"] {
        env.run_failing(&format!("workspace new {arguments}"), 1, "PROCESS_FAILED")
            .assert_stderr_contains("smudge filter broken failed");
    }
    assert_eq!(env.list_branches(), ["main", "old"]);
    assert_eq!(env.run_git("worktree list").lines().count(), 1);
    assert_eq!(env.run_shell(&env.home, "ls -A .local/share/inspan/workspaces/shop"), "");
}

#[test]
fn new_with_unusable_tmux_socket_rolls_back() {
    let env = TestEnvironment::new();
    let socket = env.home.join("missing/socket").display().to_string();
    env.append_config(&format!("[tmux]\nsocket = \"{socket}\""));
    env.run_failing("workspace new a --agent plain", 1, "OPERATION_FAILED").assert_stderr_contains(&socket);
    assert_eq!(env.list_branches(), ["main"]);
    assert_eq!(count_workspaces(&env), 1);
}

#[test]
fn new_when_interrupted_rolls_back() {
    let env = TestEnvironment::new();
    let (command, _) = spawn_blocked_creation(&env);
    env.send_signal("INT", command.child.id());
    command.wait_for_exit().assert_exit_code(130);
    assert_creation_rolled_back(&env);
}

#[test]
fn new_when_killed_is_rolled_back_by_the_next_command() {
    let env = TestEnvironment::new();
    let (command, filter_group_id) = spawn_blocked_creation(&env);
    env.send_signal("KILL", command.child.id());
    command.wait_for_exit().assert_exit_code(-1);
    env.send_signal("KILL", format!("-{filter_group_id}"));
    assert_eq!(count_workspaces(&env), 1);
    assert_creation_rolled_back(&env);
}

#[test]
fn new_with_unavailable_branch_fails() {
    let env = TestEnvironment::new();
    env.run_shell(&env.repo, "git branch feat/x; git branch Upper");
    env.run_failing("workspace new feat", 1, "WORKSPACE_BRANCH_NAME_COLLISION").assert_stderr_contains("`feat/x`");
    env.run_failing("workspace new upper", 1, "WORKSPACE_BRANCH_NAME_COLLISION").assert_stderr_contains("`Upper`");
    env.run_failing("workspace new other --branch main", 1, "WORKSPACE_BRANCH_CHECKED_OUT");
}

#[test]
fn new_with_existing_directory_leaves_it_unchanged() {
    let env = TestEnvironment::new();
    let existing_file = env.home.join(".local/share/inspan/workspaces/shop/taken/notes");
    write_file(&existing_file, "mine");
    env.run_failing("workspace new taken", 3, "WORKSPACE_DIRECTORY_EXISTS");
    assert_eq!(read_file(existing_file), "mine");
}

#[test]
fn new_in_repository_without_commits_fails() {
    let env = TestEnvironment::new();
    env.run_shell(&env.home, "git init -q empty");
    env.run_failing("-C ../empty workspace new a", 1, "WORKSPACE_HAS_NO_COMMITS");
}

#[test]
fn new_outside_repository_fails() {
    TestEnvironment::new().run_failing("-C .. workspace new a", 1, "NOT_IN_REPOSITORY");
}

#[test]
fn new_with_configured_root_and_branch_prefix_uses_them_literally() {
    let env = TestEnvironment::new();
    env.append_config("[workspace]\nroot = \"~/my C#(touch ran) trees;\"\nbranch-prefix = \"me/\"");
    let directory = env.create_idle_agent("v1.2", "hooked", "");
    assert_eq!(directory, env.home.join("my C#(touch ran) trees;/shop/v1.2"));
    assert_eq!(env.wait_for_mock_launch("v1.2")["env"]["PWD"], directory.display().to_string());
    assert_eq!(env.run_tmux("list-sessions -F '#{session_path}'"), directory.display().to_string());
    assert_eq!(env.list_branches(), ["main", "me/v1.2"]);
    env.run_successfully("workspace remove v1.2 --yes");
}

#[test]
fn new_in_bare_repository_creates_a_mergeable_workspace() {
    let env = TestEnvironment::new();
    env.run_shell(
        &env.home,
        "git clone -q --bare shop app/.bare; cd app; echo 'gitdir: ./.bare' > .git; git worktree add -q trunk main",
    );
    let directory = env.create_workspace("a", "-C ../app");
    assert!(directory.ends_with("workspaces/app/a"));
    env.commit_file(&directory, "new", "x");
    env.run_successfully("--project app workspace merge a --yes");
    assert_eq!(read_file(env.home.join("app/trunk/new")), "x");
    env.run_successfully("-C ../app/trunk workspace remove a --yes");
}

#[test]
fn new_in_two_projects_of_one_name_creates_separate_workspaces() {
    let env = TestEnvironment::new();
    env.init_repo(&env.home.join("other/shop"));
    assert_ne!(env.create_workspace("a", ""), env.create_workspace("a", "-C ../other/shop"));
    env.run_successfully("--project shop-2 workspace remove a --yes");
    assert_eq!(env.run_tmux("list-sessions").lines().count(), 1);
    assert_eq!(env.get_list_row("workspace list", "a")["state"], "live");
}

#[test]
fn new_with_attempts_whose_setup_fails_keeps_them_and_fails() {
    let env = TestEnvironment::new();
    env.run_successfully("script set setup false");
    let result = env.run_failing("workspace new a --agent plain --count 2 --wait-setup", 1, "ATTEMPT_START_FAILED");
    let attempts: serde_json::Value = serde_json::from_str(&result.stdout).unwrap();
    assert_eq!(attempts[1]["name"], "a-2");
    assert!(attempts[1]["agent"].is_null());
    assert_eq!(env.list_branches(), ["a-1", "a-2", "main"]);
}
