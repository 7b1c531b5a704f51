//! Bare repositories, whose primary checkout is the worktree of the default branch.

use crate::support::*;

/// Scripts that create `app/trunk`: beside a `.bare`, beside a bare repository, and inside one.
const LAYOUT_SCRIPTS: [&str; 3] = [
    "git clone -q --bare shop app/.bare; cd app; echo 'gitdir: ./.bare' > .git; git worktree add -q trunk main",
    "git clone -q --bare shop app/app.git; git -C app/app.git worktree add -q ../trunk main",
    "git clone -q --bare shop app; git -C app worktree add -q trunk main",
];

fn create_bare_environment(layout_script: &str) -> TestEnvironment {
    let mut env = TestEnvironment::new();
    env.commit_file(&env.repo, ".gitignore", ".env\n");
    env.commit_file(&env.repo, ".worktreeinclude", ".env\n");
    env.run_shell(&env.home, layout_script);
    env.repo = env.home.join("app/trunk");
    env
}

/// Returns the path of the primary checkout of the project `app`, relative to HOME.
fn find_primary_path(env: &TestEnvironment) -> Option<String> {
    let rows = env.run_json("--project app workspace list");
    let row = rows.as_array().unwrap().iter().find(|row| row["primary"] == true)?;
    Some(row["path"].as_str().unwrap().replace(&format!("{}/", env.home.display()), ""))
}

#[test]
fn commands_in_bare_repository_treat_the_default_branch_worktree_as_primary() {
    for layout_script in LAYOUT_SCRIPTS {
        let env = create_bare_environment(layout_script);
        write_file(env.repo.join(".env"), "KEY=1");
        let directory = env.create_workspace("a", "");
        assert_eq!(read_file(directory.join(".env")), "KEY=1");
        assert_eq!(find_primary_path(&env).as_deref(), Some("app/trunk"));
        env.run_successfully("workspace import");
        env.run_failing("workspace shelve main --yes", 3, "WORKSPACE_IS_PRIMARY");
        env.commit_file(&directory, "new", "x");
        env.run_successfully("workspace merge a --check true --yes");
        assert_eq!(read_file(env.repo.join("new")), "x");
    }
}

#[test]
fn list_after_changes_to_the_default_branch_worktree_follows_it() {
    let mut env = create_bare_environment(LAYOUT_SCRIPTS[0]);
    env.repo = env.home.join("app");
    env.run_successfully("project add");
    for (script, expected_path) in [
        ("git worktree move trunk moved", Some("app/moved")),
        ("git worktree remove moved", None),
        ("git worktree add -q added main", Some("app/added")),
        ("git -C added switch -q -c feature", Some("app/added")),
        ("git worktree add -q second main", Some("app/second")),
        ("mv second renamed; inspan -C renamed workspace list", Some("app/renamed")),
    ] {
        env.run_shell(&env.repo, script);
        assert_eq!(find_primary_path(&env).as_deref(), expected_path, "{script}");
    }
}

#[test]
fn list_with_default_branch_worktree_imported_by_earlier_release_makes_it_primary() {
    let env = create_bare_environment(LAYOUT_SCRIPTS[0]);
    env.run_successfully("env set --workspace main KEY=x");
    let sql = "UPDATE projects SET root = common_dir; PRAGMA foreign_keys = OFF;
               UPDATE workspace_variables SET owner = 'imported';
               UPDATE workspaces SET id = 'imported', name = 'trunk', branch = 'main', base = 'refs/heads/main', target = 'main'";
    env.open_state_db().execute_batch(sql).unwrap();
    assert_eq!(list_field_values(&env, "workspace list", "name"), ["main"]);
    env.run_failing("workspace remove main --yes --force", 3, "WORKSPACE_IS_PRIMARY");
    assert_eq!(list_field_values(&env, "env list --workspace main", "name"), ["KEY"]);
}

#[test]
fn list_with_workspace_switched_to_the_default_branch_keeps_it_a_workspace() {
    let mut env = create_bare_environment(LAYOUT_SCRIPTS[0]);
    let directory = env.create_workspace("a", "");
    env.repo = env.home.join("app");
    env.run_git("worktree remove trunk");
    env.run_git_in(&directory, ["switch", "-q", "main"]);
    assert_eq!(list_field_values(&env, "workspace list", "name"), ["a"]);
}

#[test]
fn commands_after_copy_and_move_of_bare_layout_keep_both_apart() {
    for layout_script in LAYOUT_SCRIPTS {
        let mut env = create_bare_environment(layout_script);
        let directory = env.create_workspace("a", "");
        env.run_shell(&env.home, "cp -a app copy");
        assert_eq!(list_field_values(&env, "-C ../../copy/trunk workspace list", "name"), ["main"]);
        env.run_shell(&env.home, "mv app moved");
        env.repo = env.home.join("moved/trunk");
        env.commit_file(&env.home.join("copy/trunk"), "copied", "x");
        assert_eq!(list_field_values(&env, "workspace list", "name"), ["main", "a"]);
        assert_eq!(find_primary_path(&env).as_deref(), Some("moved/trunk"));
        env.commit_file(&directory, "new", "x");
        env.run_successfully("workspace merge a --yes");
        assert_eq!(env.run_shell(&env.repo, "git status -s; ls"), "README\nnew");
    }
}
