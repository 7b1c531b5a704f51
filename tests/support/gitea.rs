//! One test's repository on the shared Gitea, and the actions of its CI, its reviewers and other people.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::GiteaUser::{Author, Owner, Reviewer};
use super::{GITEA_SERVER, GiteaUser, TestEnvironment, find_test_program, wait_until, write_file, write_script};

/// A public repository that is the `origin` of a [`TestEnvironment`].
pub struct GiteaRepository {
    /// `OWNER/NAME`
    pub path: String,
    /// The URL of its web page. With `.git`, it is the remote's URL.
    pub url: String,
    home: PathBuf,
}

impl GiteaRepository {
    /// Creates an unprotected repository with the `main` of `env`, and logs git and tea in as the author.
    pub fn create(env: &mut TestEnvironment) -> Self {
        static REPOSITORY_COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("shop{}", REPOSITORY_COUNT.fetch_add(1, Ordering::Relaxed));
        GITEA_SERVER.call_api(Owner, "POST", "user/repos", json!({"name": name}));
        let path = format!("{Owner}/{name}");
        let repository = Self { url: format!("http://{}/{path}", GITEA_SERVER.host), path, home: env.home.clone() };
        for user in [Author, Reviewer] {
            repository.call_api(Owner, "PUT", &format!("collaborators/{user}"), json!({"permission": "write"}));
        }
        repository.install_tea_wrapper(env);
        repository.log_in_as(Author);
        env.run_git("config --global credential.helper store");
        env.run_git(&format!("remote add origin {}.git", repository.url));
        env.run_git("push --quiet --set-upstream origin main");
        wait_until("Gitea to process the push", || {
            repository.call_api(Owner, "GET", "", Value::Null)["empty"] == false
        });
        repository
    }

    /// Creates a repository whose `main` accepts no push, and requires `checks` and `approval_count` approvals.
    pub fn create_protected(env: &mut TestEnvironment, checks: &[&str], approval_count: u32) -> Self {
        let repository = Self::create(env);
        let rule = json!({
            "rule_name": "main",
            "enable_status_check": !checks.is_empty(),
            "status_check_contexts": checks,
            "required_approvals": approval_count,
            "block_on_rejected_reviews": true,
        });
        repository.call_api(Owner, "POST", "branch_protections", rule);
        repository
    }

    /// Replaces the logins of git and tea.
    pub fn log_in_as(&self, user: GiteaUser) {
        let (host, token) = (&GITEA_SERVER.host, GITEA_SERVER.get_token(user));
        write_file(self.home.join(".git-credentials"), format!("http://{user}:{token}@{host}\n"));
        let login = format!("logins:\n  - name: test\n    url: http://{host}\n    token: {token}\n    user: {user}\n");
        write_file(self.home.join(".config/tea/config.yml"), login);
    }

    /// Sends a request for `resource` of the repository, or for the repository if that is empty. It must succeed.
    #[track_caller]
    pub fn call_api(&self, user: GiteaUser, method: &str, resource: &str, body: Value) -> Value {
        GITEA_SERVER.call_api(user, method, format!("repos/{}/{resource}", self.path).trim_end_matches('/'), body)
    }

    /// Lists the open and closed pull requests, oldest first.
    pub fn list_pull_requests(&self) -> Vec<Value> {
        serde_json::from_value(self.call_api(Owner, "GET", "pulls?state=all&sort=oldest&limit=50", Value::Null))
            .unwrap()
    }

    pub fn get_pull_request(&self, number: u64) -> Value {
        self.call_api(Owner, "GET", &format!("pulls/{number}"), Value::Null)
    }

    pub fn get_head_commit(&self, number: u64) -> String {
        self.get_pull_request(number)["head"]["sha"].as_str().unwrap().into()
    }

    /// Reports a check of `commit`. `state` is `pending`, `success`, `failure` or `error`.
    pub fn set_commit_status(&self, commit: &str, context: &str, state: &str, description: &str) {
        let status = json!({"context": context, "state": state, "description": description});
        self.call_api(Owner, "POST", &format!("statuses/{commit}"), status);
    }

    /// Reports a successful check of a pull request's head.
    pub fn pass_check(&self, number: u64, context: &str) {
        self.set_commit_status(&self.get_head_commit(number), context, "success", "");
    }

    /// Submits a review with comments of the form `(path, line, text)`. `event` is `APPROVED`, `REQUEST_CHANGES` or
    /// `COMMENT`.
    pub fn submit_review(&self, user: GiteaUser, number: u64, event: &str, body: &str, comments: &[(&str, u64, &str)]) {
        let comments =
            comments.iter().map(|(path, line, text)| json!({"path": path, "new_position": line, "body": text}));
        let review = json!({
            "event": event,
            "body": body,
            "commit_id": self.get_head_commit(number),
            "comments": Vec::from_iter(comments),
        });
        self.call_api(user, "POST", &format!("pulls/{number}/reviews"), review);
    }

    pub fn approve_pull_request(&self, number: u64) {
        self.submit_review(Reviewer, number, "APPROVED", "", &[]);
    }

    /// Adds a comment to the conversation of a pull request or an issue.
    pub fn add_comment(&self, user: GiteaUser, number: u64, body: &str) {
        self.call_api(user, "POST", &format!("issues/{number}/comments"), json!({"body": body}));
    }

    /// Merges as the reviewer, within the branch's rules. `style` is `merge`, `squash` or `rebase`.
    pub fn merge_pull_request(&self, number: u64, style: &str, should_delete_branch: bool) {
        let path = format!("repos/{}/pulls/{number}/merge", self.path);
        let body = json!({"Do": style, "delete_branch_after_merge": should_delete_branch});
        wait_until("Gitea's merge test", || {
            let (status, response) = GITEA_SERVER.try_call_api(Reviewer, "POST", &path, body.clone());
            assert!(status == 200 || response["message"] == "Please try again later", "{status} {response}");
            status == 200
        });
    }

    pub fn close_pull_request(&self, number: u64) {
        self.call_api(Reviewer, "PATCH", &format!("pulls/{number}"), json!({"state": "closed"}));
    }

    /// Creates an issue, and the labels that do not exist yet. It returns the issue's number.
    pub fn create_issue(&self, user: GiteaUser, title: &str, body: &str, labels: &[&str]) -> u64 {
        let issue = self.call_api(user, "POST", "issues", json!({"title": title, "body": body}));
        let number = issue["number"].as_u64().unwrap();
        for label in labels {
            let existing_labels = self.call_api(Owner, "GET", "labels", Value::Null);
            if existing_labels.as_array().unwrap().iter().all(|existing| existing["name"] != *label) {
                self.call_api(Owner, "POST", "labels", json!({"name": label, "color": "#000000"}));
            }
            self.call_api(Owner, "POST", &format!("issues/{number}/labels"), json!({"labels": [label]}));
        }
        number
    }

    /// Commits a file to an unprotected `branch` from another clone, as the reviewer, and returns the commit id.
    pub fn commit_as_colleague(&self, env: &TestEnvironment, branch: &str, file: &str, content: &str) -> String {
        let clone = tempfile::tempdir_in(&self.home).unwrap();
        let url =
            format!("http://{Reviewer}:{}@{}/{}.git", GITEA_SERVER.get_token(Reviewer), GITEA_SERVER.host, self.path);
        // The helper would store the reviewer's token as the default login.
        env.run_git_in(
            clone.path(),
            ["clone", "--quiet", "--config", "credential.helper=", "--branch", branch, &url, "."],
        );
        let commit = env.commit_file(clone.path(), file, content);
        env.run_git_in(clone.path(), ["push", "--quiet"]);
        commit
    }

    /// Makes each `tea api` call whose arguments contain `pattern` answer with `status`, without reaching the server.
    pub fn fail_api_calls(&self, pattern: &str, status: u16) {
        write_file(self.home.join("tea-fault.new"), format!("{status} {pattern}\n"));
        std::fs::rename(self.home.join("tea-fault.new"), self.home.join("tea-fault")).unwrap();
    }

    pub fn stop_failing_api_calls(&self) {
        std::fs::remove_file(self.home.join("tea-fault")).unwrap();
    }

    /// Returns the arguments of each `tea api` call so far.
    pub fn list_api_calls(&self) -> Vec<String> {
        std::fs::read_to_string(self.home.join("tea-calls")).unwrap_or_default().lines().map(Into::into).collect()
    }

    fn install_tea_wrapper(&self, env: &mut TestEnvironment) {
        let script = format!(
            r#"if [ "$1" = api ]; then
                echo "$*" >> '{home}/tea-calls'
                if read -r status pattern 2>/dev/null < '{home}/tea-fault'; then
                    case $* in *"$pattern"*) printf 'HTTP/1.1 %s Injected\n\n' "$status" >&2; exit;; esac
                fi
            fi
            exec '{tea}' "$@""#,
            home = self.home.display(),
            tea = find_test_program("tea").display(),
        );
        let directory = self.home.join("tea-wrapper");
        write_script(directory.join("tea"), &script);
        env.variables.insert("PATH".into(), format!("{}:{}", directory.display(), env.variables["PATH"]));
    }
}
