//! `workspace remove`.

use crate::support::*;

const COLLECT_GARBAGE_SCRIPT: &str = "git reflog expire --expire=now --all; git gc -q --prune=now";

/// Asserts that removing the workspace `name` is refused, with `expected_text` in the message or the hint.
#[track_caller]
fn assert_removal_refused(env: &TestEnvironment, name: &str, expected_text: &str) {
    env.run_failing(&format!("workspace remove {name} --yes"), 3, "WORKSPACE_HAS_UNSAVED_WORK")
        .assert_stderr_contains(expected_text);
}

#[test]
fn remove_with_unmerged_commit_needs_force_and_can_be_undone() {
    let env = TestEnvironment::new();
    let directory = env.create_idle_agent("api", "hooked", "");
    let commit = env.commit_file(&directory, "work", "x");
    env.run_successfully("agent stop api");
    assert_removal_refused(&env, "api", "1 commit");
    assert_eq!(env.run_git("rev-parse api"), commit);

    env.run_successfully("workspace remove api --yes --force")
        .assert_stderr_contains(&commit)
        .assert_stderr_contains("inspan workspace undo api");
    assert!(!directory.exists());
    assert_eq!(env.list_branches(), ["main"]);
    assert_eq!(env.run_git("worktree list").lines().count(), 1);
    env.run_shell(&env.repo, COLLECT_GARBAGE_SCRIPT);
    env.run_successfully("workspace undo api");
    assert_eq!(env.run_git_in(&directory, ["rev-parse", "HEAD"]), commit);
    assert_eq!(env.run_git_in(&directory, ["status", "--short", "--branch"]), "## api");
}

#[test]
fn destructive_commands_on_primary_checkout_are_refused() {
    let env = TestEnvironment::new();
    for verb in ["merge --yes", "shelve --yes", "remove --yes --force"] {
        for selector in ["main", ".", "shop"] {
            env.run_failing(&format!("workspace {verb} {selector}"), 3, "WORKSPACE_IS_PRIMARY");
        }
    }
    assert!(env.repo.join("README").exists());
}

#[test]
fn destructive_commands_with_path_as_name_find_no_workspace() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    for verb in ["merge --yes", "shelve --yes", "remove --yes --force"] {
        for selector in ["..", "''", "../shop", "a/.."] {
            env.run_inspan_in(&directory, &format!("--json workspace {verb} {selector}"))
                .assert_exit_code(1)
                .assert_error_code("WORKSPACE_NOT_FOUND");
        }
    }
    assert!(env.repo.join("README").exists());
    assert!(directory.join("README").exists());
}

#[test]
fn remove_with_work_hidden_from_git_status_needs_force_and_can_be_undone() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, ".gitignore", ".env\n");
    env.run_git("config status.showUntrackedFiles no");
    let cases = [
        ("untracked", "echo x > new", "1 changed file"),
        ("assumed", "git update-index --assume-unchanged README; echo howdy > README", "1 changed file"),
        ("skipped", "git update-index --skip-worktree README; echo x > README", "1 changed file"),
        ("staged", "echo staged > README; git add README; echo later > README", "1 changed file"),
        ("detached", "git switch -q --detach; git commit -q --allow-empty -m detached", "1 commit"),
    ];
    let describe_script = "git rev-parse HEAD; git ls-files -v --stage; git show :README
        git status -sb -unormal --ignored; cat README .env";
    for (name, setup_script, expected_summary) in cases {
        let directory = env.create_workspace(name, "");
        env.run_shell(&directory, &format!("echo secret > .env; {setup_script}"));
        let expected_description = env.run_shell(&directory, describe_script);
        assert_removal_refused(&env, name, expected_summary);
        env.run_successfully(&format!("workspace remove {name} --yes --force"));
        env.run_shell(&env.repo, COLLECT_GARBAGE_SCRIPT);
        env.run_successfully(&format!("workspace undo {name}"));
        assert_eq!(env.run_shell(&directory, describe_script), expected_description, "{name}");
    }
}

#[test]
fn remove_with_unmodified_assume_unchanged_file_succeeds() {
    let env = TestEnvironment::new();
    env.run_shell(&env.create_workspace("a", ""), "git update-index --assume-unchanged README; touch README");
    env.run_successfully("workspace remove a --yes");
}

#[test]
fn remove_after_squash_merge_succeeds_unless_commits_were_added() {
    let env = TestEnvironment::new();
    let [_, extended_directory] = ["done", "extended"].map(|name| {
        let directory = env.create_workspace(name, "");
        env.commit_file(&directory, name, "one\n");
        env.commit_file(&directory, name, "two\n");
        env.run_shell(&env.repo, &format!("git merge -q --squash {name}; git commit -qm Squash"));
        env.commit_file(&env.repo, name, "the base edits the same line\n");
        directory
    });
    env.run_successfully("workspace remove done --yes");
    env.commit_file(&extended_directory, "extra", "x");
    assert_removal_refused(&env, "extended", "1 commit");
}

#[test]
fn remove_with_name_that_prefixes_another_keeps_the_other() {
    let env = TestEnvironment::new();
    env.create_idle_agent("api", "hooked", "");
    let other_directory = env.create_idle_agent("api-two", "hooked", "");
    env.run_tmux(&format!("kill-session -t {}", env.get_pane_id("api")));
    env.run_successfully("workspace remove api --yes");
    assert!(other_directory.exists());
    env.run_successfully("agent send api-two hello --wait");
}

#[test]
fn remove_with_processes_that_ignore_signals_kills_them_before_the_move() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, ".gitignore", "out\n");
    let directory = env.create_idle_agent("a", "hooked", "--stubborn");
    let writer_script = format!(
        "trap '' HUP TERM; echo $$ > ~/writer-pid; while :; do mkdir -p {0}; date > {0}/out; sleep 0.05; done",
        directory.display()
    );
    write_script(env.home.join("write"), &writer_script);
    env.run_successfully("agent send a 'RUN: setsid -f ~/write >/dev/null 2>&1' --wait");
    wait_until("the writer to start", || directory.join("out").exists());
    env.run_successfully("workspace remove a --yes");
    assert!(!is_process_running(read_file(env.home.join("writer-pid")).trim()));
    assert!(!is_process_running(&env.wait_for_mock_launch("a")["pid"]));
    assert!(!directory.exists());
    assert_eq!(env.run_json("agent list"), serde_json::json!([]));
}

#[test]
fn remove_with_file_written_during_shutdown_is_refused() {
    let env = TestEnvironment::new();
    write_script(
        env.home.join("saver"),
        "trap 'echo x > saved; exit' HUP TERM; touch ~/started; while :; do sleep 0.1; done",
    );
    env.append_config("[assistants.saver]\ncommand = [\"~/saver\"]");
    let directory = env.create_workspace("a", "--agent saver");
    wait_until("the agent to start", || env.home.join("started").exists());
    assert_removal_refused(&env, "a", "1 changed file");
    assert!(directory.join("saved").exists());
}

#[test]
fn remove_refused_for_one_workspace_changes_none() {
    let env = TestEnvironment::new();
    write_file(env.create_idle_agent("a", "hooked", "").join("new"), "x");
    env.create_workspace("b", "");
    env.run_failing("workspace remove b a --yes", 3, "WORKSPACE_HAS_UNSAVED_WORK");
    assert_eq!(env.get_agent_row("a")["state"], "idle");
    assert_eq!(env.get_list_row("workspace list", "b")["state"], "live");
}

#[test]
fn remove_failing_midway_for_one_workspace_continues_with_the_next() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    env.create_workspace("b", "");
    env.run_successfully(
        "script set archive 'test $INSPAN_WORKSPACE_NAME = b || { touch notes; git add notes; git commit -qm notes; }'",
    );
    let result = env
        .run_failing("workspace remove a b --yes", 3, "WORKSPACE_HAS_UNSAVED_WORK")
        .assert_stderr_contains("removed 1 of 2, but not `a`");
    assert_eq!(collect_field_values(&serde_json::from_str(&result.stdout).unwrap(), "name"), ["b"]);
    assert_eq!(list_field_values(&env, "workspace list", "name"), ["main", "a"]);
}

#[test]
fn remove_with_foreign_windows_in_the_session_keeps_them() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    env.create_idle_agent("b", "hooked", "");
    let session = env.run_successfully("workspace open a").stdout.trim().to_owned();
    env.run_tmux(&format!("new-session -d -s mine sleep 600 \\; link-window -s =mine: -t ={session}:7"));
    env.run_tmux(&format!("move-window -s {} -t ={session}:8", env.get_pane_id("b")));
    env.run_successfully("workspace remove a --yes");
    env.run_tmux("has-session -t =mine:");
    assert_eq!(env.get_agent_row("b")["state"], "idle");
}

#[test]
fn remove_with_other_worktree_temporarily_missing_does_not_prune_it() {
    let env = TestEnvironment::new();
    env.create_workspace("ours", "");
    env.run_shell(&env.repo, "git worktree add -q ../theirs; mv ../theirs ../moved");
    env.run_successfully("workspace remove ours --yes");
    assert_eq!(env.run_shell(&env.home, "mv moved theirs; git -C theirs status -sb"), "## theirs");
}

#[test]
fn remove_with_missing_directory_frees_the_name() {
    let env = TestEnvironment::new();
    std::fs::remove_dir_all(env.create_workspace("a", "")).unwrap();
    env.run_successfully("workspace remove a --yes");
    env.run_successfully("workspace new a");
}

#[test]
fn remove_with_deleted_git_file_needs_force_and_can_be_undone() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    env.run_shell(&directory, "rm .git; echo x > work");
    assert_removal_refused(&env, "a", "files that git cannot check");
    env.run_successfully("workspace remove a --yes --force");
    env.run_successfully("workspace undo a");
    assert_eq!(env.run_git_in(&directory, ["status", "--short"]), "?? work");
}

#[test]
fn remove_with_locked_worktree_is_refused_despite_force() {
    let env = TestEnvironment::new();
    env.run_shell(&env.create_workspace("a", ""), "git worktree lock .");
    env.run_failing("workspace remove a --yes --force", 3, "WORKSPACE_WORKTREE_LOCKED")
        .assert_stderr_contains("git worktree unlock");
}

#[test]
fn remove_with_file_in_uninitialized_submodule_is_refused() {
    let env = TestEnvironment::new();
    env.init_repo(&env.home.join("library"));
    env.run_shell(&env.repo, "git -c protocol.file.allow=always submodule add -q ../library lib; git commit -qm lib");
    env.run_git("submodule deinit -q lib");
    let notes_path = env.create_workspace("a", "").join("lib/notes");
    write_file(&notes_path, "mine");
    assert_removal_refused(&env, "a", "move lib/notes elsewhere");
    std::fs::remove_file(notes_path).unwrap();
    env.run_successfully("workspace remove a --yes");
}

#[test]
fn shelve_with_nested_worktree_is_refused() {
    let env = TestEnvironment::new();
    env.run_shell(&env.create_workspace("a", ""), "git worktree add -q --detach inner");
    env.run_failing("workspace shelve a --yes", 3, "WORKSPACE_HAS_NESTED_WORKTREE");
}

#[test]
fn remove_with_commit_only_in_the_reflog_keeps_it_reachable() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    env.run_shell(&directory, "git switch -q --detach");
    let reflog_commit = env.commit_file(&directory, "experiment", "x");
    env.run_shell(&directory, "git switch -q a");
    env.run_successfully("workspace remove a --yes");
    env.run_shell(&env.repo, &format!("git gc -q --prune=now; git cat-file -e {reflog_commit}"));
    env.run_successfully("project remove shop --yes").assert_stderr_contains("`a`: its files are in");
}

#[test]
fn remove_with_archive_script_that_commits_is_refused() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    env.run_successfully("script set archive 'echo x > notes; git add notes; git commit -qm notes'");
    assert_removal_refused(&env, "a", "1 commit");
    assert_eq!(env.run_git("show a:notes"), "x");
    env.run_successfully("workspace merge a --yes");
}

#[test]
fn remove_with_failing_archive_script_warns_and_keeps_its_files() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    env.run_successfully("script set archive 'echo x > backup.tar; echo broken; exit 9'");
    env.run_successfully("workspace remove a --yes").assert_stderr_contains("failed with status 9\nbroken");
    assert_eq!(list_field_values(&env, "workspace trash", "kept_for"), ["uncommitted work"]);
    env.run_successfully("workspace undo a");
    assert!(directory.join("backup.tar").exists());
}

#[test]
fn remove_killed_during_archive_script_is_completed_by_the_next_command() {
    let env = TestEnvironment::new();
    for script in ["setup", "run"] {
        env.run_successfully(&format!("script set {script} 'trap \"\" HUP TERM; echo $$ > ~/{script}; sleep 600'"));
    }
    let list_survivors = "for pid in $(cat ~/setup ~/run); do grep -sv \") Z \" /proc/$pid/stat; done";
    env.run_successfully(&format!(
        "script set archive 'test -e ~/archive && exit; {list_survivors} > ~/survivors; echo $$ > ~/archive; sleep 600'"
    ));
    let directory = env.create_workspace("a", "");
    env.run_successfully("workspace run a");
    wait_for_line(&env, "setup");
    wait_for_line(&env, "run");
    let mut removal = env.spawn_inspan("workspace remove a --yes");
    let archive_pid = wait_for_line(&env, "archive");
    assert_eq!(read_file(env.home.join("survivors")), "", "a script was still running when the archive script started");
    assert_eq!(env.run_json("workspace show a")["unfinished"], "remove");

    removal.child.kill().unwrap();
    removal.wait_for_exit();
    env.run_failing("workspace run a", 1, "WORKSPACE_NOT_FOUND")
        .assert_stderr_contains("the interrupted removal of `a` has been completed");
    assert!(!directory.exists());
    assert!(!is_process_running(archive_pid));
}

/// Makes the first git call with the argument `trigger` run `action` in `directory` before it starts.
fn run_before_git_call(env: &mut TestEnvironment, trigger: &str, directory: &std::path::Path, action: &str) {
    let git = env.run_shell(&env.home, "command -v git");
    let body = format!(
        "case \" $* \" in *' {trigger} '*) mkdir ~/triggered 2>/dev/null &&
            env -i HOME=\"$HOME\" PATH=\"${{PATH#*:}}\" sh -c 'cd {}; {action}' >&2 ;; esac
        exec {git} \"$@\"",
        directory.display()
    );
    write_script(env.home.join("bin/git"), &body);
    env.variables.insert("PATH".into(), format!("{}/bin:{}", env.home.display(), env.variables["PATH"]));
}

#[test]
fn remove_with_concurrent_commit_keeps_it_for_undo() {
    for setup_script in ["true", "git switch -q --detach"] {
        let mut env = TestEnvironment::new();
        let directory = env.create_workspace("a", "");
        env.run_shell(&directory, setup_script);
        run_before_git_call(&mut env, "update-ref", &directory, "echo x > late; git add late; git commit -qm Late");
        env.run_successfully("workspace remove a --yes");
        assert_eq!(env.list_branches(), ["a", "main"]);
        env.run_shell(&env.repo, COLLECT_GARBAGE_SCRIPT);
        env.run_successfully("workspace undo a");
        assert_eq!(env.run_shell(&directory, "git log -1 --format=%s; git status -s; cat late"), "Late\nx");
    }
}

#[test]
fn restore_with_concurrent_commit_stays_at_that_commit() {
    let mut env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    env.run_successfully("workspace shelve a --yes");
    env.commit_file(&env.repo, "new", "x");
    env.run_git("branch -f a main");
    run_before_git_call(&mut env, "switch", &directory, "git commit -q --allow-empty -m Late");
    env.run_successfully("workspace restore a").assert_stderr_contains("detached HEAD");
    assert_eq!(env.run_git_in(&directory, ["log", "-1", "--format=%s"]), "Late");
}

#[test]
fn remove_for_the_second_time_keeps_the_commits_of_the_first() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    let commit = env.commit_file(&directory, "work", "x");
    env.run_successfully("workspace remove a --yes --force");
    env.run_successfully("workspace undo a");
    env.run_shell(&directory, "git reset -q --hard main");
    env.run_successfully("workspace remove a --yes");
    env.run_shell(&env.repo, &format!("{COLLECT_GARBAGE_SCRIPT}; git cat-file -e {commit}"));
}
