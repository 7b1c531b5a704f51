//! Fuzzes the parsers of git's output, with mutations of what git prints for a real repository.

use std::process::Command;

use proptest::prelude::*;

use crate::common::fuzzing::{build_fuzz_config, mutate_samples};
use crate::git::Git;
use crate::git::refs::CommitId;

/// Each case starts the stub program.
const COST_PER_CASE: u32 = 10;

/// Creates a repository with three commits, and a worktree with a conflict, a staged file and an untracked file.
///
/// It also writes the stub, because executing a file fails while a forked child of this process has it open for writing.
const SETUP_SCRIPT: &str = r#"
    printf '#!/bin/sh\nexec cat "$0.output"\n' > stub; chmod +x stub; : > stub.output
    git config --global user.name Test; git config --global user.email test@example.invalid
    git init -q -b main repository; cd repository
    echo hello > README; git add README; git commit -qm first
    git worktree add -q ../worktree
    echo main > README; git commit -qam second
    cd ../worktree
    echo worktree > README; git commit -qam third; git merge main || true
    echo > new; git add new; echo > 'é x'
"#;

/// A temporary HOME with a repository, and a stub for git that prints the same output for every command.
struct Fixture {
    home: tempfile::TempDir,
}

impl Fixture {
    fn new() -> Self {
        let fixture = Self { home: tempfile::tempdir().unwrap() };
        fixture.run_shell(SETUP_SCRIPT);
        fixture
    }

    fn run_shell(&self, script: &str) -> String {
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(self.home.path()).env_clear();
        command.env("HOME", self.home.path()).env("PATH", std::env::var_os("PATH").unwrap());
        let output = command.env("GIT_CONFIG_NOSYSTEM", "1").output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Runs the real git in the worktree, and returns its output.
    fn run_git(&self, arguments: &str) -> String {
        self.run_shell(&format!("git -C worktree {arguments}"))
    }

    fn set_stub_output(&self, output: &str) {
        std::fs::write(self.home.path().join("stub.output"), output).unwrap();
    }

    /// Opens the repository with the stub in place of git. The stub's current output is parsed as the config.
    fn open_with_stub(&self) -> Git {
        let home = self.home.path();
        Git::open_repository(
            home.join("stub"),
            &home.join("repository/.git"),
            crate::git::approval::ProgramPolicy::default(),
        )
        .unwrap()
    }
}

/// Fuzzes `count_records`, which parses the output of `git <arguments>` and returns `None` if that fails.
///
/// It must find `expected_count` records in the real output, and never more than `separator` delimits in a mutation.
fn fuzz_parser(arguments: &str, separator: char, expected_count: usize, count_records: fn(&Git) -> Option<usize>) {
    let fixture = Fixture::new();
    let git = fixture.open_with_stub();
    let sample = fixture.run_git(arguments);
    fixture.set_stub_output(&sample);
    assert_eq!(count_records(&git), Some(expected_count));
    proptest!(build_fuzz_config(COST_PER_CASE), |(output in mutate_samples(&[sample]))| {
        fixture.set_stub_output(&output);
        prop_assert!(count_records(&git).unwrap_or(0) <= output.split(separator).count());
    });
}

#[test]
fn get_status_with_mutated_output_returns_at_most_one_change_per_field() {
    let arguments = "status --porcelain=v2 -z --branch --ignored=matching";
    fuzz_parser(arguments, '\0', 3, |git| Some(git.get_status().ok()?.changes.len()));
}

#[test]
fn list_worktrees_with_mutated_output_returns_at_most_one_worktree_per_field() {
    fuzz_parser("worktree list --porcelain -z", '\0', 2, |git| Some(git.list_worktrees().ok()?.len()));
}

#[test]
fn read_refs_with_mutated_output_returns_at_most_one_ref_per_line() {
    let arguments = "for-each-ref '--format=%(objectname) %(refname) %(symref) %(upstream)'";
    fuzz_parser(arguments, '\n', 2, |git| Some(git.read_refs().ok()?.iter_ref_names().count()));
}

#[test]
fn list_index_entries_with_mutated_output_returns_at_most_one_entry_per_field() {
    fuzz_parser("ls-files -z -v --stage", '\0', 4, |git| Some(git.list_index_entries().ok()?.len()));
}

#[test]
fn open_repository_with_mutated_config_succeeds() {
    let fixture = Fixture::new();
    let sample = fixture.run_git("config --list --show-scope -z");
    proptest!(build_fuzz_config(COST_PER_CASE), |(output in mutate_samples(&[sample]))| {
        fixture.set_stub_output(&output);
        // Building a command applies the overrides that are derived from the config.
        let _command = fixture.open_with_stub().build_command(["status"]);
    });
}

#[test]
fn compute_divergences_with_mutated_output_does_not_panic() {
    let fixture = Fixture::new();
    let git = fixture.open_with_stub();
    let commits: Vec<CommitId> = fixture.run_git("rev-list --all").lines().map(|id| id.parse().unwrap()).collect();
    // Three pairs is the minimum for which the commit graph is parsed.
    let pairs = [(0, 1), (1, 2), (2, 0)].map(|(base, head)| (commits[base].clone(), commits[head].clone()));
    let sample = fixture.run_git("rev-list --parents --all");
    proptest!(build_fuzz_config(COST_PER_CASE), |(output in mutate_samples(&[sample]))| {
        fixture.set_stub_output(&output);
        git.compute_divergences(pairs.iter().cloned().collect());
    });
}
