//! Setup and queries that the tests of `dispatch --pr` share. The forge is a real Gitea.

use crate::support::*;

/// Opens a pull request for every ready card.
pub const PULL_REQUEST_COMMAND: &str = "board dispatch --agent hooked --check true --pr --until-empty --yes";

/// Creates an environment whose `main` is protected, and requires `checks` and `approval_count` approvals.
pub fn create_forge_environment(checks: &[&str], approval_count: u32) -> (TestEnvironment, GiteaRepository) {
    let mut env = TestEnvironment::new();
    env.append_config("[forge]\npoll-seconds = 1");
    let gitea = GiteaRepository::create_protected(&mut env, checks, approval_count);
    (env, gitea)
}

pub fn get_card_status(env: &TestEnvironment, card_id: &str) -> String {
    env.run_json(&format!("board show {card_id}"))["status"].as_str().unwrap().into()
}

#[track_caller]
pub fn wait_for_card_status(env: &TestEnvironment, card_id: &str, status: &str) {
    wait_until(&format!("{card_id} to be in {status}"), || get_card_status(env, card_id) == status);
}

/// Waits until pull request `number` exists and has another head than `previous_head`, and returns that head.
#[track_caller]
pub fn wait_for_new_head(gitea: &GiteaRepository, number: u64, previous_head: &str) -> String {
    wait_for(&format!("a new head of pull request {number}"), || {
        let pull_request = gitea.list_pull_requests().into_iter().find(|listed| listed["number"] == number)?;
        pull_request["head"]["sha"].as_str().filter(|head| *head != previous_head).map(String::from)
    })
}

/// Fetches `branch` of the forge, and lists its files.
pub fn list_remote_files(env: &TestEnvironment, branch: &str) -> Vec<String> {
    env.run_git(&format!("fetch --quiet --refmap= origin +{branch}:refs/fetched"));
    env.run_git("ls-tree --name-only refs/fetched").lines().map(String::from).collect()
}
