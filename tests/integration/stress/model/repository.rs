//! The model's repository, and the queries that read it with plain git.
//!
//! Each change is a marker: a unique line that starts with `work-`, in a file of the repository or of its submodule.

use std::collections::BTreeSet;
use std::path::Path;

use crate::support::*;

pub type Markers = BTreeSet<String>;

/// The git config that enables the hooks and the signing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConfigScope {
    Global,
    /// The repository's own config, which `trust allow` approves.
    Repository,
}

/// Rejects `*.forbidden` files, and logs each tree that it accepts.
const PRE_COMMIT_HOOK: &str = r"! git ls-files | grep '\.forbidden$' && git write-tree >> ~/accepted-trees";
/// Logs each subject. git runs no hook for the copy that a rebase makes, which has a new tree and the same subject.
const COMMIT_MSG_HOOK: &str = r#"head -n 1 "$1" >> ~/accepted-subjects"#;

/// Starts each script that stands for the user's own git commands.
pub const USER_SCRIPT_PREAMBLE: &str = r#"git() { command git -c protocol.file.allow=always "$@"; }"#;

/// Creates `~/shop` with the submodule `lib`, their remotes, and a second clone in `~/colleague`.
pub fn create_repository(scope: ConfigScope) -> TestEnvironment {
    let env = TestEnvironment::new();
    for (name, body) in
        [("pre-commit", PRE_COMMIT_HOOK), ("pre-merge-commit", PRE_COMMIT_HOOK), ("commit-msg", COMMIT_MSG_HOOK)]
    {
        write_script(env.home.join("hooks").join(name), body);
    }
    let scope_option = if scope == ConfigScope::Global { "--global" } else { "--local" };
    let script = format!(
        r#"{USER_SCRIPT_PREAMBLE}
        configure() {{
          git config {scope_option} gpg.format ssh; git config {scope_option} user.signingKey ~/key
          git config {scope_option} commit.gpgSign true; git config {scope_option} core.hooksPath ~/hooks
        }}
        ssh-keygen -q -t ed25519 -N '' -f ~/key
        echo "test@example.invalid $(cat ~/key.pub)" > ~/signers
        git config --global gpg.ssh.allowedSignersFile ~/signers
        configure

        git init -q ~/lib; cd ~/lib; echo library > README; git add .; git commit -qm 'Start the library'
        git clone -q --bare . ~/lib.git

        cd ~/shop; echo '*.ignored' > .gitignore; git submodule -q add ~/lib.git lib
        git add .; git commit -q --amend -m Start; git branch side
        git clone -q --bare . ~/origin.git; git remote add origin ~/origin.git
        git fetch -q origin; git remote set-head origin main; git branch -q -u origin/main

        git clone -q --recurse-submodules ~/origin.git ~/colleague; cd ~/colleague; configure"#
    );
    env.run_shell(&env.repo, &script);
    if scope == ConfigScope::Repository {
        env.run_successfully("trust allow --yes");
    }
    env
}

/// Runs a script that reads the repository, and returns its lines.
pub fn query_lines(env: &TestEnvironment, directory: &Path, script: &str) -> BTreeSet<String> {
    env.run_shell(directory, script).lines().map(Into::into).collect()
}

/// Lists the markers in `revision`, and in the submodule commit that it names. `checkout` supplies the submodule.
pub fn list_markers(env: &TestEnvironment, checkout: &Path, revision: &str) -> Markers {
    let script = format!(
        "git grep -h ^work- {revision} -- || :
         git --git-dir lib/.git --work-tree . grep -h ^work- $(git rev-parse {revision}:lib) -- || :"
    );
    query_lines(env, checkout, &script)
}

/// Lists the markers and the commit subjects that are stored anywhere in the project's checkouts, git directories and
/// trash. A commit counts only if a ref or a `HEAD` reaches it.
pub fn list_stored_content(env: &TestEnvironment) -> BTreeSet<String> {
    let script = r"
        grep -rhI ^work- ~/.local/share/inspan --exclude-dir .git || :
        for head in $(find .git ~/.local/share/inspan -name HEAD -not -path '*/logs/*' -not -path '*/refs/*'); do
          directory=${head%/HEAD}
          git --git-dir $directory --work-tree . log --all -p -m --format=%s | sed 's/^+//'
          # The git directory of a removed workspace is no repository, so the index is read with each object store.
          for store in .git $directory; do
            GIT_INDEX_FILE=$(realpath $directory/index) git --git-dir $store --work-tree . grep --cached -h ^work- || :
          done
        done";
    query_lines(env, &env.repo, script)
}
