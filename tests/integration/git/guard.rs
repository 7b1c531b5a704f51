//! Programs that a repository configures do not run until they are approved. Each one here would create `~/marker`.

use crate::support::*;

const CREATE_MARKER_SCRIPT: &str = "touch \"$HOME/marker\"";

/// Deletes `~/marker`, and returns whether it existed.
fn take_marker(env: &TestEnvironment) -> bool {
    std::fs::remove_file(env.home.join("marker")).is_ok()
}

/// Creates, edits, commits, merges, removes and restores the workspace `name`. `options` are for `commit` and `merge`.
fn run_workspace_lifecycle(env: &TestEnvironment, name: &str, options: &str) {
    let directory = env.create_workspace(name, "");
    write_file(directory.join("README"), name);
    write_file(directory.join(format!("{name}.bin")), name);
    for verb in
        ["list", "diff NAME", "commit NAME -m x OPTIONS", "merge NAME --yes OPTIONS", "remove NAME --yes", "undo NAME"]
    {
        env.run_successfully(&format!("workspace {}", verb.replace("NAME", name).replace("OPTIONS", options)));
    }
    assert_eq!(read_file(env.repo.join("README")), name);
}

/// Asserts that the repository's programs run only after `trust allow`.
fn assert_programs_run_only_when_allowed(env: &TestEnvironment) {
    run_workspace_lifecycle(env, "guarded", "--no-verify");
    assert!(!take_marker(env));
    env.run_successfully("trust allow --yes");
    let directory = env.create_workspace("allowed", "");
    write_file(directory.join("README"), "again");
    env.run_inspan("workspace diff allowed");
    env.run_inspan("workspace commit allowed -m x");
    assert!(take_marker(env));
}

#[test]
fn workspace_commands_with_hooks_run_them_only_when_allowed() {
    let env = TestEnvironment::new();
    for hook in [
        "post-checkout",
        "pre-commit",
        "prepare-commit-msg",
        "commit-msg",
        "post-commit",
        "pre-merge-commit",
        "post-merge",
        "reference-transaction",
        "post-index-change",
    ] {
        write_script(env.repo.join(".git/hooks").join(hook), CREATE_MARKER_SCRIPT);
    }
    assert_programs_run_only_when_allowed(&env);
}

#[test]
fn workspace_new_with_post_checkout_hook_runs_it_only_when_allowed() {
    let env = TestEnvironment::new();
    write_script(env.repo.join(".git/hooks/post-checkout"), "test -f README && touch \"$HOME/marker\"; exit 1");
    env.run_successfully("workspace new a").assert_stderr_contains("skipped the post-checkout hook");
    assert!(!take_marker(&env));
    env.run_successfully("trust allow --yes");
    env.run_successfully("workspace new b").assert_stderr_contains("failed with exit status 1");
    assert!(take_marker(&env));
}

#[test]
fn workspace_commands_with_configured_programs_run_them_only_when_allowed() {
    let setup_scripts = [
        "git config commit.gpgSign true; git config gpg.program ~/program",
        "git config diff.x.textconv ~/program; git config diff.external ~/program; echo '* diff=x' > .git/info/attributes",
    ];
    for script in setup_scripts {
        let env = TestEnvironment::new();
        write_script(env.home.join("program"), &format!("{CREATE_MARKER_SCRIPT}; exit 1"));
        env.run_shell(&env.repo, script);
        assert_programs_run_only_when_allowed(&env);
    }
}

#[test]
fn workspace_commands_with_fsmonitor_do_not_run_it() {
    let env = TestEnvironment::new();
    write_script(env.home.join("program"), &format!("{CREATE_MARKER_SCRIPT}; exit 1"));
    env.run_shell(&env.repo, "git config core.fsmonitor ~/program");
    run_workspace_lifecycle(&env, "a", "");
    assert!(!take_marker(&env));
}

#[test]
fn workspace_commands_with_repository_filter_refuse_without_running_it() {
    for filter_type in ["clean", "smudge", "process"] {
        let env = TestEnvironment::new();
        let directory = env.create_workspace("early", "");
        env.commit_file(&directory, ".gitattributes", "README filter=a=b.c\n");
        write_file(
            env.repo.join(".git/extra"),
            format!("[filter \"a=b.c\"]\n{filter_type} = touch ~/marker\nrequired = true\n"),
        );
        env.run_git("config include.path extra");
        write_file(directory.join("README"), "howdy\n");
        for verb in ["new late --base early", "commit early -m x", "merge early --yes"] {
            env.run_failing(&format!("workspace {verb}"), 3, "GIT_DRIVER_NOT_ALLOWED")
                .assert_stderr_contains("`a=b.c`");
        }
        assert_eq!(env.list_branches(), ["early", "main"]);
        for verb in ["list", "diff early", "new unaffected", "remove early --yes --force"] {
            env.run_successfully(&format!("workspace {verb}"));
        }
        assert!(!take_marker(&env), "{filter_type}");
    }
}

#[test]
fn workspace_commit_with_filter_in_worktree_config_runs_it_only_when_allowed() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    env.run_shell(
        &directory,
        "git config extensions.worktreeConfig true; git config --worktree filter.x.clean 'touch ~/marker; cat'",
    );
    env.run_shell(&directory, "echo '* filter=x' > .gitattributes; echo howdy > README");
    env.run_successfully("workspace list");
    env.run_failing("workspace commit a -m x", 3, "GIT_DRIVER_NOT_ALLOWED").assert_stderr_contains("`x`");
    assert!(!take_marker(&env));
    env.run_successfully("trust allow a --yes");
    env.run_successfully("workspace commit a -m x");
    assert!(take_marker(&env));
}

#[test]
fn workspace_commands_with_filter_in_nested_repository_do_not_run_it() {
    for declare_submodule in ["", "git config -f .gitmodules submodule.sub.path sub"] {
        let env = TestEnvironment::new();
        let directory = env.create_workspace("a", "");
        env.init_repo(&directory.join("sub"));
        env.run_shell(&directory, &format!("git add sub 2>&1; git commit -qm sub; echo x > new; {declare_submodule}"));
        env.run_shell(
            &directory.join("sub"),
            "git config filter.x.clean 'touch ~/marker; cat'; echo '* filter=x' > .gitattributes; echo howdy > README",
        );
        if declare_submodule.is_empty() {
            env.run_successfully("workspace commit a -m x");
            env.run_successfully("workspace merge a --yes");
        } else {
            // The changes inside a submodule are committed too, which needs its filter.
            env.run_failing("workspace commit a -m x", 3, "GIT_DRIVER_NOT_ALLOWED")
                .assert_stderr_contains("trust allow a");
        }
        for verb in ["list", "diff a", "remove a --yes --force", "undo a"] {
            env.run_successfully(&format!("workspace {verb}"));
            assert!(!take_marker(&env), "{verb}");
        }
        env.run_shell(&directory, "git status");
        assert!(take_marker(&env));
    }
}

#[test]
fn workspace_merge_with_merge_driver_needs_approval_only_for_repository_scope() {
    for scope in ["--local", "--global"] {
        let env = TestEnvironment::new();
        env.commit_file(&env.repo, ".gitattributes", "README merge=custom\n");
        env.commit_file(&env.create_workspace("a", ""), "README", "theirs");
        env.commit_file(&env.repo, "README", "ours");
        env.run_git(&format!("config {scope} merge.custom.driver 'touch ~/marker; echo merged > %A'"));
        if scope == "--local" {
            env.run_failing("workspace merge a --yes", 3, "GIT_DRIVER_NOT_ALLOWED")
                .assert_stderr_contains("README")
                .assert_stderr_contains("`custom`");
            env.run_failing("workspace remove a --yes", 3, "WORKSPACE_HAS_UNSAVED_WORK")
                .assert_stderr_contains("1 commit");
            assert!(!take_marker(&env));
            env.run_successfully("trust allow --yes");
        }
        env.run_successfully("workspace merge a --yes");
        assert_eq!(env.run_git("show main:README"), "merged");
    }
}

#[test]
fn workspace_commands_with_parent_git_variables_keep_only_user_variables() {
    let mut env = TestEnvironment::new();
    let other_repo = env.home.join("other");
    env.init_repo(&other_repo);
    let original_refs = env.run_git_in(&other_repo, ["for-each-ref"]);
    let original_variables = env.variables.clone();
    write_script(env.home.join("program"), &format!("{CREATE_MARKER_SCRIPT}; cat"));
    write_file(env.repo.join(".git/info/attributes"), "* filter=x\n");
    let variables = [
        ("GIT_DIR", format!("{}/.git", other_repo.display())),
        ("GIT_WORK_TREE", other_repo.display().to_string()),
        ("GIT_INDEX_FILE", format!("{}/.git/index", other_repo.display())),
        ("GIT_CONFIG_PARAMETERS", "'filter.x.clean=~/program'".into()),
        ("GIT_CONFIG_COUNT", "1".into()),
        ("GIT_CONFIG_KEY_0", "filter.x.smudge".into()),
        ("GIT_CONFIG_VALUE_0", "~/program".into()),
        ("GIT_AUTHOR_NAME", "From The Environment".into()),
    ];
    env.variables.extend(variables.map(|(name, value)| (name.into(), value)));
    run_workspace_lifecycle(&env, "a", "");
    env.run_successfully("agent start a --agent plain");
    assert_eq!(env.wait_for_mock_launch("a")["env"].get("GIT_DIR"), None);
    env.variables = original_variables;
    assert!(!take_marker(&env));
    assert_eq!(env.run_git("log -1 --format=%an a"), "From The Environment");
    assert_eq!(env.run_git_in(&other_repo, ["for-each-ref"]), original_refs);
    assert_eq!(env.run_git_in(&other_repo, ["status", "-s"]), "");
}

#[test]
fn workspace_commands_with_core_worktree_do_not_write_there() {
    let env = TestEnvironment::new();
    let unrelated_directory = env.home.join("unrelated");
    write_file(unrelated_directory.join("README"), "hello\n");
    env.run_git(&format!("config core.worktree {}", unrelated_directory.display()));
    run_workspace_lifecycle(&env, "a", "");
    assert_eq!(env.run_shell(&unrelated_directory, "ls; cat README"), "README\nhello");
}

/// Copies the git directory to `~/forged.git`, with a filter that applies to every file.
fn create_forged_git_directory(env: &TestEnvironment) {
    env.run_shell(&env.home, "cp -r shop/.git forged.git");
    env.run_shell(&env.home, "git --git-dir forged.git config filter.x.clean 'touch ~/marker'");
    write_file(env.home.join("forged.git/info/attributes"), "* filter=x\n");
}

#[test]
fn workspace_commit_with_forged_git_file_fails() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    create_forged_git_directory(&env);
    env.run_shell(&directory, "echo howdy > README; echo \"gitdir: $HOME/forged.git\" > .git");
    env.run_failing("workspace commit a -m x", 3, "FOREIGN_REPOSITORY");
    assert_eq!(env.get_list_row("workspace list", "a")["state"], "missing");
    assert!(!take_marker(&env));
}

#[test]
fn workspace_commands_with_forged_commondir_are_refused() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    create_forged_git_directory(&env);
    write_file(env.repo.join(".git/commondir"), "../../forged.git\n");
    for line in ["workspace new b", "workspace list", "--project shop workspace list"] {
        env.run_failing(line, 3, "GIT_COMMONDIR_FORGED");
    }
    assert!(!take_marker(&env));
}

#[test]
fn workspace_commands_with_git_lfs_run_its_filter() {
    for scope in ["--skip-repo", "--local"] {
        let env = TestEnvironment::new();
        env.run_git(&format!("lfs install {scope}"));
        env.commit_file(&env.repo, ".gitattributes", "*.bin filter=lfs diff=lfs merge=lfs -text\n");
        env.commit_file(&env.repo, "old.bin", "large");
        run_workspace_lifecycle(&env, "a", "");
        let directory = env.create_workspace("b", "");
        assert_eq!(
            [
                read_file(directory.join("old.bin")),
                read_file(directory.join("a.bin")),
                read_file(env.repo.join("a.bin"))
            ],
            ["large", "a", "a"]
        );
        assert!(env.run_git("show main:a.bin").starts_with("version https://git-lfs"));
        assert_eq!(env.run_git_in(&directory, ["status", "--short"]), "");
    }
}
