//! Sparse checkouts, relative worktrees, repository formats, and other repositories at a workspace's path.

use crate::support::*;

/// Takes two conflicting workspaces through the forecast, the shelf, the trash and a checked merge.
#[track_caller]
fn assert_workspace_lifecycle(env: &TestEnvironment) {
    let [first, _] = ["first", "second"].map(|name| {
        let directory = env.create_workspace(name, "");
        write_file(directory.join("added/file"), name);
        directory
    });
    assert_eq!(env.run_json("workspace conflicts")[0]["files"], serde_json::json!(["added/file"]));
    env.run_successfully("workspace diff first").assert_stdout_contains("+first");
    let describe_script = "git status -sb; git ls-files -t; ls -R";
    let expected_description = env.run_shell(&first, describe_script);
    env.run_successfully("workspace shelve first --yes");
    env.run_successfully("workspace restore first");
    assert_eq!(env.run_shell(&first, describe_script), expected_description);

    env.run_shell(&first, "git add --sparse added; git commit -qm Add");
    let expected_description = env.run_shell(&first, describe_script);
    env.run_successfully("workspace remove first --yes --force");
    env.run_successfully("workspace trash --empty --yes");
    env.run_successfully("workspace undo first");
    assert_eq!(env.run_shell(&first, describe_script), expected_description);
    env.run_successfully("workspace merge first --check 'test -f added/file -a -f README' --yes");
    assert_eq!(env.run_git("show main:added/file"), "first");
    assert_eq!(env.run_git("status -s"), "");
    assert_eq!(env.get_list_row("workspace list", "main")["path"], env.repo.canonicalize().unwrap().to_str().unwrap());
}

/// Runs `script` in HOME, and makes the directory `repository` there the repository of the environment.
fn create_layout(script: &str, repository: &str) -> TestEnvironment {
    let mut env = TestEnvironment::new();
    env.commit_file(&env.repo, "inside/file", "x");
    env.commit_file(&env.repo, "outside/file", "x");
    env.run_shell(&env.home, script);
    env.repo = env.home.join(repository);
    env
}

fn has_git_option(env: &TestEnvironment, command: &str, option: &str) -> bool {
    env.run_shell(&env.repo, &format!("git {command} -h 2>&1 || true")).contains(option)
}

#[test]
fn commands_in_sparse_checkout_handle_files_outside_the_patterns() {
    for arguments in ["inside", "--sparse-index inside", "--no-cone /inside/ /README"] {
        let env = create_layout(&format!("git -C shop sparse-checkout set {arguments}"), "shop");
        assert_workspace_lifecycle(&env);
        assert_eq!(env.run_git("show main:outside/file"), "x");
    }
}

#[test]
fn merge_in_sparse_checkout_checks_the_whole_commit() {
    let env = create_layout("git -C shop sparse-checkout set --sparse-index inside", "shop");
    env.commit_file(&env.create_workspace("a", ""), "inside/file", "edit");
    env.run_successfully("workspace merge a --check 'test -f outside/file' --yes");
}

#[test]
fn undo_after_emptying_keeps_the_sparse_patterns_of_the_workspace() {
    let env = create_layout("true", "shop");
    let directory = env.create_workspace("a", "");
    env.run_git_in(&directory, ["sparse-checkout", "set", "inside"]);
    env.run_successfully("workspace remove a --yes");
    env.run_successfully("workspace trash --empty --yes");
    env.run_successfully("workspace undo a");
    assert_eq!(env.run_shell(&directory, "git status -s; ls"), "README\ninside");
}

#[test]
fn commands_with_separate_git_directory_succeed() {
    let mut env = create_layout("git clone -q --separate-git-dir app.git shop app", "app");
    assert_workspace_lifecycle(&env);
    env.run_shell(&env.home, "mv app moved");
    env.repo = env.home.join("moved");
    assert_eq!(env.get_list_row("workspace list", "main")["path"], env.repo.to_str().unwrap());
}

#[test]
fn commands_in_shallow_and_partial_clones_succeed() {
    for option in ["--depth=1", "--filter=blob:none", "--filter=tree:0"] {
        let script =
            format!("git -C shop config uploadpack.allowFilter true; git clone -q {option} file://$PWD/shop app");
        assert_workspace_lifecycle(&create_layout(&script, "app"));
    }
}

#[test]
fn commands_with_other_object_and_ref_formats_succeed() {
    let has_reftable = has_git_option(&TestEnvironment::new(), "init", "ref-format");
    for option in ["--object-format=sha256"].into_iter().chain(has_reftable.then_some("--ref-format=reftable")) {
        let script = format!("git init -q {option} app; cd app; echo x > README; git add .; git commit -qm Start");
        assert_workspace_lifecycle(&create_layout(&script, "app"));
    }
}

#[test]
fn commands_through_symbolic_links_succeed() {
    assert_workspace_lifecycle(&create_layout("ln -s shop link; mkdir data; ln -s data .local", "link"));
}

#[test]
fn commands_in_project_that_is_a_submodule_succeed() {
    let script = "git init -q super; git -C super -c protocol.file.allow=always submodule add -q \"$PWD/shop\" app";
    let mut env = create_layout(script, "super/app");
    assert_workspace_lifecycle(&env);
    env.run_shell(&env.home, "mv super moved");
    env.repo = env.home.join("moved/app");
    assert_eq!(list_field_values(&env, "workspace list", "state"), ["live"; 3]);
}

#[test]
fn restore_with_relative_links_keeps_them_relative() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    // These are the links that git 2.48 writes with `worktree.useRelativePaths`.
    let links = [
        (directory.join(".git"), "gitdir: ../../../../../../shop/.git/worktrees/a\n"),
        (env.repo.join(".git/worktrees/a/gitdir"), "../../../../.local/share/inspan/workspaces/shop/a/.git\n"),
    ];
    env.run_successfully("workspace shelve a --yes");
    env.run_shell(&env.repo, &format!("printf '{}' > \"$(echo .git/inspan/trash/*)/gitdir\"", links[1].1));
    env.run_successfully("workspace restore a");
    for (path, expected_content) in links {
        assert_eq!(read_file(path), expected_content);
    }
}

#[test]
fn conflicts_in_partial_clone_fetches_a_missing_blob_once() {
    let script = "git -C shop config uploadpack.allowFilter true; git clone -q --filter=blob:none file://$PWD/shop app";
    let env = create_layout(script, "app");
    env.commit_file(&env.create_workspace("a", ""), "README", "ours");
    env.commit_file(&env.home.join("shop"), "README", "theirs");
    env.run_shell(&env.repo, "git switch -q --detach; git fetch -q origin main:main");
    for _ in 0..2 {
        assert_eq!(env.run_json("workspace conflicts")[0]["files"], serde_json::json!(["README"]));
        env.run_shell(&env.home, "rm -rf shop");
    }
}

#[test]
fn commands_with_another_repository_at_the_path_are_refused() {
    for script in [
        "git init -q $path",
        "git init -q --bare $path",
        "git clone -q . ../other; git -C ../other worktree add -q $path",
    ] {
        let env = TestEnvironment::new();
        let directory = env.create_workspace("a", "");
        let commit = env.commit_file(&directory, "work", "x");
        env.run_shell(&env.repo, &format!("path={}; rm -rf $path; {script}; echo x > $path/file", directory.display()));
        let expected_listing = env.run_shell(&directory, "ls -A; git rev-parse --absolute-git-dir");
        for line in [
            "workspace remove a --force --yes",
            "workspace shelve a --yes",
            "workspace restore a",
            "workspace commit a -m x",
            "workspace diff a",
            "workspace sync a",
            "workspace merge a --yes",
            "workspace rename a b --branch",
            "workspace path a",
            "workspace files a",
            "agent start a --agent plain",
        ] {
            env.run_failing(line, 3, "FOREIGN_REPOSITORY");
        }
        env.run_failing("workspace exec a -- touch new", 1, "EXEC_COMMAND_FAILED");
        env.run_successfully("workspace clean --yes");
        assert_eq!(env.run_shell(&directory, "ls -A; git rev-parse --absolute-git-dir"), expected_listing);

        std::fs::rename(&directory, env.home.join("foreign")).unwrap();
        env.run_successfully("workspace remove a --force --yes");
        env.run_successfully("workspace undo a");
        assert_eq!(env.run_shell(&directory, "git status -s; git rev-parse HEAD"), commit);
    }
}

#[test]
fn commands_after_the_data_directory_becomes_a_symbolic_link_succeed() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    env.run_shell(&env.home, "mv .local/share/inspan data; ln -s ~/data .local/share/inspan");
    write_file(directory.join("new"), "x");
    env.run_inspan_in(&directory, "workspace commit . -m Add").assert_exit_code(0);
    for line in ["merge a --check true --yes", "remove a --yes", "undo a"] {
        env.run_successfully(&format!("workspace {line}"));
    }
    assert_eq!(env.run_git_in(&directory, ["status", "-sb"]), "## a");
}
