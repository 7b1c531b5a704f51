//! `workspace list`, and the status cache that it uses.

use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::support::*;

const PATHS: [&str; 8] = ["README", "src/a", "src/deep/b", "new", "fresh/c", "build/kept", "build/out", "src/x.log"];
/// Shell commands that change a checkout. `$F` is one of `PATHS`, and a failure is ignored.
const MUTATIONS: [&str; 27] = [
    "mkdir -p $(dirname $F); printf %06d $$ | tail -c 6 > $F",
    "printf 'hello\\n' > $F",
    "cp -p $F ~/times; printf 'HELLO\\n' > $F; touch -r ~/times $F",
    "touch $F",
    "rm -rf $F",
    "rm -rf $(dirname $F | grep -v '^.$')",
    "chmod +x $F",
    "ln -sf README $F",
    "mv $F $F.moved",
    "mkdir -p $F",
    "git init -q $F",
    "git add -f $F",
    "git add -f -N $F",
    "git rm -q --cached $F",
    "git update-index --assume-unchanged $F",
    "git commit -qam step",
    "git reset -q --soft HEAD~",
    "git update-ref refs/heads/a main",
    "git checkout -q --detach",
    "git reset -q --hard; git clean -qffd",
    "echo $F >> .gitignore",
    "mkdir -p fresh; echo '*' > fresh/.gitignore",
    "echo > fresh/.gitignore",
    "echo $F > ~/shop/.git/info/exclude",
    "mkdir -p ~/.config/git; echo $F > ~/.config/git/ignore",
    "echo $F > ~/ignore; git config core.excludesFile '~/ignore'",
    "git config core.fileMode false",
];

/// Returns an environment that logs each git call, and the directory of its workspace `a`.
fn create_environment() -> (TestEnvironment, PathBuf) {
    let env = TestEnvironment::new();
    env.append_config("[log]\nlevel = \"debug\"");
    let create_files = "mkdir -p src/deep build; for f in src/a src/deep/b build/kept; do echo hello > $f; done";
    env.run_shell(
        &env.repo,
        &format!("{create_files}; printf 'build/\\n*.log\\nout/\\n' > .gitignore; git add -f .; git commit -qm x"),
    );
    let directory = env.create_workspace("a", "");
    (env, directory)
}

#[track_caller]
fn assert_list_matches_git(env: &TestEnvironment, directory: &Path) {
    let status =
        env.run_shell(directory, "git --no-optional-locks status --porcelain --no-renames; git rev-parse HEAD");
    let lines: Vec<&str> = status.lines().collect();
    let row = env.get_list_row("workspace list", "a");
    assert_eq!(row["changed_files"], lines.len() - 1, "{status}");
    assert_eq!(row["head"], lines[lines.len() - 1]);
}

fn count_git_status_calls(env: &TestEnvironment) -> usize {
    read_logs(env).matches("git status:").count()
}

/// Lists until the cache is valid. A file that changed in the current clock tick invalidates it once more.
fn wait_for_valid_status_cache(env: &TestEnvironment) {
    wait_until("a list that runs no git status", || {
        let initial_call_count = count_git_status_calls(env);
        env.run_successfully("workspace list");
        count_git_status_calls(env) == initial_call_count
    });
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 6, max_shrink_iters: 20, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn list_after_random_mutations_matches_git_status(steps in prop::collection::vec((select(&MUTATIONS[..]), select(&PATHS[..]), 0..3), 25)) {
        let (env, directory) = create_environment();
        for (step, path, extra_list_count) in steps {
            env.run_shell(&directory, &format!("set +e; F={path}; {step}; true"));
            // The first list runs git, the second reads the directories, and the third uses their cached entries.
            for _ in 0..=extra_list_count {
                assert_list_matches_git(&env, &directory);
            }
        }
    }
}

#[test]
fn list_with_changes_and_commits_reports_their_counts() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    env.commit_file(&directory, "one", "1");
    env.commit_file(&env.repo, "two", "2");
    env.commit_file(&env.repo, "three", "3");
    env.run_git("config status.showUntrackedFiles no");
    write_file(directory.join("untracked"), "");
    let row = env.get_list_row("workspace list", "a");
    assert_eq!(row["dirty"], true);
    assert_eq!(row["ahead"], 1);
    assert_eq!(row["behind"], 2);
}

#[test]
fn list_with_missing_directory_counts_the_commits_of_the_branch() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    env.commit_file(&directory, "one", "1");
    std::fs::remove_dir_all(&directory).unwrap();
    let row = env.get_list_row("workspace list", "a");
    assert_eq!(row["state"], "missing");
    assert_eq!(row["ahead"], 1);
}

#[test]
fn list_with_valid_cache_runs_git_status_only_after_relevant_changes() {
    let (env, directory) = create_environment();
    env.run_shell(&directory, "echo edit > README; mkdir out; echo > src/x.log");
    wait_for_valid_status_cache(&env);
    let initial_call_count = count_git_status_calls(&env);
    env.run_shell(
        &directory,
        "echo > out/ignored; echo more >> src/x.log; git branch other; git config branch.other.remote .",
    );
    assert_list_matches_git(&env, &directory);
    assert_eq!(count_git_status_calls(&env), initial_call_count);
    write_file(directory.join("src/deep/b"), "edit");
    assert_list_matches_git(&env, &directory);
    assert_eq!(count_git_status_calls(&env), initial_call_count + 1);
}

#[test]
fn list_with_corrupt_status_cache_matches_git_status() {
    let (env, directory) = create_environment();
    write_file(directory.join("README"), "edit");
    wait_for_valid_status_cache(&env);
    write_file(env.repo.join(".git/worktrees/a/inspan-status"), "{ damaged");
    assert_list_matches_git(&env, &directory);
}

#[test]
fn remove_after_cached_list_detects_hidden_edits() {
    let (env, directory) = create_environment();
    env.run_shell(&directory, "git update-index --assume-unchanged README; echo edit > README");
    wait_for_valid_status_cache(&env);
    for _ in 0..2 {
        env.run_failing("workspace remove a --yes", 3, "WORKSPACE_HAS_UNSAVED_WORK")
            .assert_stderr_contains("1 changed file");
    }
}

#[test]
fn list_with_merge_commits_counts_like_git_in_one_rev_list() {
    let (env, _) = create_environment();
    let names = ["b", "c", "d", "e", "f"];
    for (index, name) in names.iter().enumerate() {
        let directory = env.create_workspace(name, "");
        for commit_index in 0..index {
            env.commit_file(&directory, name, &commit_index.to_string());
        }
        env.commit_file(&env.repo, "trunk", name);
        if index % 2 == 1 {
            env.run_git_in(&directory, ["merge", "-q", "--no-edit", "main", names[index - 1]]);
        }
    }
    let assert_counts_match_git = || {
        let rows = env.run_json("workspace list");
        for row in &rows.as_array().unwrap()[1..] {
            let counts = env.run_git(&format!("rev-list --left-right --count main...{}", row["head"]));
            assert_eq!(format!("{}\t{}", row["behind"], row["ahead"]), counts, "{row}");
        }
    };
    assert_counts_match_git();
    assert_eq!(read_logs(&env).matches("git rev-list:").count(), 1);
    env.run_git(&format!("update-ref refs/heads/a {}", env.run_git("commit-tree -m root main^{tree}")));
    assert_counts_match_git();
}
