//! The hooks that husky, pre-commit, lefthook and git-lfs install. `tests/run` installs these programs.

use serde_json::json;

use super::helpers::*;
use crate::support::*;

const PRE_COMMIT_CONFIG: &str =
    "repos:\n- repo: local\n  hooks:\n  - {id: scan, name: scan, language: system, entry: sh scan.sh }\n";
const LEFTHOOK_CONFIG: &str = "pre-commit:\n  jobs:\n    - run: sh scan.sh\n";
/// The file that configures each manager, its content, and the command that installs the hooks.
const MANAGERS: [(&str, &str, &str); 3] = [
    (".husky/pre-commit", "sh scan.sh\n", "husky"),
    (".pre-commit-config.yaml", PRE_COMMIT_CONFIG, "pre-commit install"),
    ("lefthook.yml", LEFTHOOK_CONFIG, "lefthook install"),
];

fn create_environment_with_manager((file, content, install_command): (&str, &str, &str)) -> TestEnvironment {
    let env = TestEnvironment::new();
    write_file(env.repo.join(file), content);
    write_file(env.repo.join("scan.sh"), format!("{SCAN_SCRIPT}\n"));
    commit_without_hooks(&env, &env.repo);
    env.run_shell(&env.repo, install_command);
    env
}

#[test]
fn workspace_commit_with_hook_manager_runs_its_hook_once_approved() {
    for manager in MANAGERS {
        let env = create_environment_with_manager(manager);
        let early_directory = env.create_workspace("early", "");
        assert_commit_refused(&env, &early_directory, "public", NOT_APPROVED);
        env.run_successfully("trust allow --yes").assert_stderr_contains(manager.0);
        for directory in [early_directory, env.create_workspace("late", "")] {
            assert_commit_refused(&env, &directory, "SECRET", REJECTED).assert_stderr_contains("+SECRET");
            commit_work(&env, &directory, "public").assert_exit_code(0).assert_stderr_contains("Committed 1 file");
        }
        env.run_successfully("workspace merge late --yes --squash --check true");
        assert_eq!(env.run_json("trust show")["verdict"], "trusted", "{manager:?}");
    }
}

#[test]
fn workspace_commit_with_manager_config_that_branch_changed_needs_approval() {
    for manager in MANAGERS {
        let env = create_environment_with_manager(manager);
        env.run_successfully("trust allow --yes");
        let directory = env.create_workspace("a", "");
        for script in
            [format!("echo '# x' >> {}", manager.0), format!("rm {}", manager.0), "echo true > scan.sh".into()]
        {
            env.run_shell(&directory, &format!("git checkout -q .; {script}"));
            assert_commit_refused(&env, &directory, "SECRET", NOT_APPROVED).assert_stderr_contains("trust allow a");
        }
        env.run_successfully("trust allow a --yes");
        commit_work(&env, &directory, "SECRET").assert_exit_code(0);
    }
}

#[test]
fn git_commit_in_workspace_with_approved_husky_runs_its_hook() {
    let env = create_environment_with_manager(MANAGERS[0]);
    let early_directory = env.create_workspace("early", "");
    assert!(!early_directory.join(".husky/_").exists());
    env.run_successfully("trust allow --yes");
    for directory in [early_directory, env.create_workspace("late", "")] {
        assert_eq!(env.run_git_in(&directory, ["status", "--short"]), "");
        let output = env.run_shell(&directory, "echo SECRET > key; git add key; ! git commit -m Key 2>&1");
        assert!(output.contains("pre-commit script failed"), "{output}");
    }
}

#[test]
fn workspace_commit_after_manager_reinstalls_from_workspace_needs_no_approval() {
    let env = TestEnvironment::new();
    let install_hook = |root: &std::path::Path| {
        let script = format!("test -x {}/node_modules/.bin/manager || true", root.display());
        write_script(env.repo.join(".git/hooks/pre-commit"), &script);
    };
    install_hook(&env.repo);
    env.run_successfully("trust allow --yes");
    let directory = env.create_workspace("a", "");
    install_hook(&directory);
    commit_work(&env, &directory, "1").assert_exit_code(0);
    install_hook(&env.home);
    assert_commit_refused(&env, &directory, "2", NOT_APPROVED);
}

#[test]
fn workspace_commit_with_git_lfs_hooks_needs_approval_only_if_they_are_edited() {
    let env = TestEnvironment::new();
    env.run_git("lfs install --local");
    assert_eq!(env.run_json("trust show")["files"], json!([]));
    let directory = env.create_workspace("a", "");
    let result = commit_work(&env, &directory, "1").assert_exit_code(0);
    assert!(!result.stderr.contains("warning"), "{}", result.stderr);
    env.run_shell(&env.repo, &format!("echo '{}' >> .git/hooks/post-commit", format_logging_script("edited")));
    commit_work(&env, &directory, "2").assert_exit_code(0).assert_stderr_contains("skipped the post-commit hook");
    assert_eq!(take_runs(&env), [""; 0]);
}
