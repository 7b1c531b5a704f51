//! Another process commits or switches branches at each step of a merge, a sync or an undo.

use crate::support::*;

const COMMIT_ACTION: &str = "echo mine > mine && git add mine && git commit -qm Concurrent mine && git tag concurrent";
const SWITCH_ACTION: &str = "git switch -q -c hotfix && git tag concurrent";

/// Runs the shell command `action` in `~/race/directory` before the git call whose number is in `~/race/index`.
fn install_git_wrapper(env: &mut TestEnvironment, action: &str) {
    let real_git = env.run_shell(&env.home, "command -v git");
    let path = env.variables["PATH"].clone();
    let wrapper = format!(
        r#"race=$HOME/race
        for argument; do case $argument in
            status|update-index|read-tree|merge|merge-tree|commit-tree|update-ref|symbolic-ref|rebase|worktree)
                count=$(flock "$race" sh -c 'echo >> "$0"; wc -l < "$0"' "$race/calls")
                [ "$count" != "$(cat "$race/index")" ] ||
                    (cd "$(cat "$race/directory")" && env -i HOME="$HOME" PATH='{path}' sh "$race/action") < /dev/null > "$race/log" 2>&1
                break;;
        esac; done
        exec '{real_git}' "$@""#
    );
    write_script(env.home.join("race/bin/git"), &wrapper);
    write_file(env.home.join("race/action"), action);
    env.variables.insert("PATH".into(), format!("{}:{path}", env.home.join("race/bin").display()));
}

/// Runs `command` once for each of its git calls, with `action` before that call, and then calls `verify` with the
/// command's result if the action has succeeded.
///
/// Workspace `a` has a commit that `main` lacks. `prepare` runs first, and returns the directory for the action.
fn run_with_action_at_each_step(
    command: &str,
    action: &str,
    prepare: impl Fn(&TestEnvironment) -> std::path::PathBuf,
    verify: impl Fn(&TestEnvironment, &CommandResult),
) {
    let mut verified_count = 0;
    for index in 1.. {
        let mut env = TestEnvironment::new();
        env.commit_file(&env.create_workspace("a", ""), "work", "x");
        write_file(env.home.join("race/directory"), prepare(&env).to_str().unwrap());
        write_file(env.home.join("race/index"), index.to_string());
        let original_path = env.variables["PATH"].clone();
        install_git_wrapper(&mut env, action);
        let result = env.run_inspan(command);
        env.variables.insert("PATH".into(), original_path);
        if !env.home.join("race/log").exists() {
            result.assert_exit_code(0);
            break;
        }
        // A lock may have rejected the action.
        if !env.run_git("tag").is_empty() {
            assert!([0, 3].contains(&result.exit_code), "call {index}: {result}");
            verify(&env, &result);
            verified_count += 1;
        }
    }
    assert!(verified_count >= 3, "the action succeeded only {verified_count} times");
}

fn get_primary_checkout(env: &TestEnvironment) -> std::path::PathBuf {
    env.repo.clone()
}

fn merge_workspace(env: &TestEnvironment) -> std::path::PathBuf {
    env.run_successfully("workspace merge a --yes");
    env.repo.clone()
}

fn has_work_on(env: &TestEnvironment, branch: &str) -> bool {
    !env.run_git(&format!("ls-tree --name-only {branch} work")).is_empty()
}

#[test]
fn undo_with_concurrent_commit_keeps_that_commit() {
    run_with_action_at_each_step("workspace merge --undo --yes", COMMIT_ACTION, merge_workspace, |env, result| {
        env.run_git("merge-base --is-ancestor concurrent main");
        assert_eq!(has_work_on(env, "main"), result.exit_code != 0);
        assert_eq!(env.run_git("status --short"), "");
    });
}

#[test]
fn undo_with_concurrent_switch_moves_only_the_target() {
    run_with_action_at_each_step("workspace merge --undo --yes", SWITCH_ACTION, merge_workspace, |env, result| {
        assert_eq!(env.run_git("rev-parse hotfix"), env.run_git("rev-parse concurrent"));
        assert_eq!(has_work_on(env, "main"), result.exit_code != 0);
        assert_eq!(env.run_git("status --short"), "");
    });
}

#[test]
fn merge_with_concurrent_commit_keeps_both() {
    run_with_action_at_each_step("workspace merge a --squash --yes", COMMIT_ACTION, get_primary_checkout, |env, _| {
        env.run_git("merge-base --is-ancestor concurrent main");
        assert!(has_work_on(env, "main"));
        assert_eq!(env.run_git("status --short"), "");
    });
}

#[test]
fn merge_with_concurrent_switch_moves_only_the_target() {
    run_with_action_at_each_step("workspace merge a --yes", SWITCH_ACTION, get_primary_checkout, |env, _| {
        assert_eq!(env.run_git("rev-parse hotfix"), env.run_git("rev-parse concurrent"));
        assert!(has_work_on(env, "main"));
        assert_eq!(env.run_git("status --short"), "");
    });
}

#[test]
fn merge_with_concurrent_switch_to_target_updates_its_files() {
    let switch_away = |env: &TestEnvironment| {
        env.run_git("switch -q -c elsewhere");
        env.repo.clone()
    };
    // git's own `switch` takes no lock on the branch, so the action is skipped while the branch is locked.
    let action = "[ ! -e .git/refs/heads/main.lock ] && git switch -q main && git tag concurrent";
    run_with_action_at_each_step("workspace merge a --yes", action, switch_away, |env, _| {
        assert!(has_work_on(env, "main"));
        assert_eq!(env.run_git("status --short"), "");
    });
}

#[test]
fn sync_with_concurrent_switch_leaves_the_other_branch() {
    assert_sync_survives_switch(false);
}

#[test]
fn sync_rebase_with_conflict_keeps_edit_made_during_the_rebase() {
    let mut env = TestEnvironment::new();
    env.commit_file(&env.repo, "notes", "old");
    let directory = env.create_workspace("a", "");
    env.commit_file(&directory, "README", "theirs");
    env.commit_file(&env.repo, "README", "ours");
    let real_git = env.run_shell(&env.home, "command -v git");
    let wrapper =
        format!(r#"'{real_git}' "$@"; status=$?; case "$*" in *--onto*) printf new > notes;; esac; exit $status"#);
    write_script(env.home.join("wrapper/git"), &wrapper);
    let path = format!("{}:{}", env.home.join("wrapper").display(), env.variables["PATH"]);
    env.variables.insert("PATH".into(), path);
    env.run_failing("workspace sync a --rebase", 3, "SYNC_CONFLICT");
    assert_eq!(read_file(directory.join("notes")), "new");
}

#[test]
fn sync_with_hook_and_concurrent_switch_leaves_the_other_branch() {
    assert_sync_survives_switch(true);
}

fn assert_sync_survives_switch(has_hook: bool) {
    let advance_base = |env: &TestEnvironment| {
        env.commit_file(&env.repo, "other", "x");
        if has_hook {
            write_script(env.repo.join(".git/hooks/commit-msg"), "true");
            env.run_successfully("trust allow --yes");
        }
        env.run_successfully("workspace path a").stdout.trim_end().into()
    };
    run_with_action_at_each_step("workspace sync a", SWITCH_ACTION, advance_base, |env, result| {
        // A switch before the sync has read the branch only changes which branch it is asked to update.
        let synced_branches = env.run_git("branch --contains main --format=%(refname:short) a hotfix");
        assert_eq!(synced_branches.is_empty(), result.exit_code != 0, "{result}");
        assert_eq!(
            env.run_json("workspace show a")["dirty"],
            false,
            "{result}{}",
            read_file(env.home.join("race/log"))
        );
    });
}
