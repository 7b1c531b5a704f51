//! Runs the steps, and records what the invariants need.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::invariants::*;
use super::repository::*;
use super::steps::{Action, Event, Kill, Step, WORKSPACE_NAMES};
use crate::stress::kills;
use crate::support::*;

/// The exit code of a command that a signal ended.
const KILLED: i32 = -1;

/// A command of a step, after it has ended.
struct FinishedCommand {
    action: Action,
    line: String,
    marker: String,
    result: CommandResult,
}

impl FinishedCommand {
    fn is_undo(&self) -> bool {
        self.line.starts_with("workspace merge --undo")
    }

    fn is_merge(&self) -> bool {
        self.line.starts_with("workspace merge") && !self.is_undo()
    }

    fn may_have_succeeded(&self) -> bool {
        matches!(self.result.exit_code, 0 | KILLED)
    }
}

pub struct Model {
    pub env: TestEnvironment,
    /// Everything that has run, for the report of a failure.
    pub transcript: String,
    /// The exit code of the most recent command, or `None` if it was killed.
    pub last_exit_code: Option<i32>,
    base: &'static str,
    marker_count: usize,
    /// The workspace in which each marker was written.
    marker_origins: BTreeMap<String, &'static str>,
    /// The markers and the commit subjects that must stay stored.
    work: BTreeSet<String>,
    /// The markers that are only in an index, because their files were deleted. A commit takes that deletion.
    deleted_markers: Vec<String>,
    /// The markers that inspan's merges have brought to the base.
    merged_markers: Markers,
    verified_commits: BTreeSet<String>,
    prompt_commands: Vec<FinishedCommand>,
}

impl Model {
    pub fn new(scope: ConfigScope) -> Self {
        let env = create_repository(scope);
        kills::install_killing_shims(&env);
        for name in WORKSPACE_NAMES {
            env.create_idle_agent(name, "hooked", "");
        }
        Self {
            env,
            transcript: String::new(),
            last_exit_code: None,
            base: "main",
            marker_count: 0,
            marker_origins: BTreeMap::new(),
            work: BTreeSet::new(),
            deleted_markers: Vec::new(),
            merged_markers: Markers::new(),
            verified_commits: BTreeSet::new(),
            prompt_commands: Vec::new(),
        }
    }

    /// Runs `step`, and returns the first invariant that it breaks.
    pub fn run_step(&mut self, step: &Step) -> Verdict {
        self.transcript.push('\n');
        self.apply_event(step.event);
        if let Some(edit) = step.edit {
            self.apply_edit(edit, step.creation_template)?;
            if step.should_commit_edit {
                self.run_concurrently(&[Action { template: "workspace commit @ -m #", kill: None, ..edit }])?;
            }
        }

        let settings = self.read_settings();
        let before = self.list_base_markers();
        let heads_before = self.list_merged_head_markers(&step.commands);
        let commands = self.run_concurrently(&step.commands)?;
        let rows = self.list_live_rows(); // runs the crash recovery
        let heads_after = self.list_merged_head_markers(&step.commands);

        verify_submodule_commits(&self.env, self.base)?;
        let after = self.list_base_markers();
        let has_undo = commands.iter().any(|command| command.is_undo() && command.may_have_succeeded());
        let has_merge = commands.iter().any(|command| command.is_merge() && command.may_have_succeeded());
        let mut mergeable = Markers::new();
        if has_merge {
            mergeable.extend(heads_before.values().chain(heads_after.values()).flatten().cloned());
        }
        // A concurrent command can change a workspace's head, and another can remove the workspace after its merge.
        if has_merge && commands.len() > 2 {
            mergeable.extend(self.marker_origins.keys().cloned());
        }
        self.merged_markers.extend(&after - &before);
        let undoable = if has_undo { self.merged_markers.clone() } else { Markers::new() };
        verify_base_transition(&BaseTransition { before, after, mergeable, undoable })?;
        for command in commands.iter().filter(|command| !has_undo && command.is_merge()) {
            self.verify_reported_merge(command, &heads_before)?;
        }
        verify_branch_commits(&self.env, &mut self.verified_commits)?;
        self.record_commit_subjects();
        verify_work_preserved(&self.env, &self.work)?;
        verify_dirty_flags(&self.env, &rows)?;
        self.prompt_commands.extend(commands.into_iter().filter(|command| command.line.starts_with("agent send")));
        if self.read_settings() == settings { Ok(()) } else { Err(Violation::ChangedSettings) }
    }

    /// Asserts that each prompt was delivered as the exit status of its command reports.
    pub fn assert_prompts_match_exit_codes(&self) {
        for FinishedCommand { action, marker, result, .. } in &self.prompt_commands {
            let prompts = self.env.get_received_prompts(action.workspace);
            let delivery_count = prompts.iter().filter(|prompt| *prompt == marker).count();
            assert!(
                matches!((result.exit_code, delivery_count), (0, 1) | (3, 0) | (1 | 4 | KILLED, 0 | 1)),
                "{}\n{marker}: exit status {}, delivered {delivery_count} times",
                self.transcript,
                result.exit_code
            );
        }
    }

    fn generate_marker(&mut self, prefix: &str) -> String {
        self.marker_count += 1;
        format!("{prefix}-{}", self.marker_count)
    }

    fn record_result(&mut self, description: &str, result: &CommandResult) {
        let last_line = result.stderr.lines().last().filter(|_| result.exit_code != 0).unwrap_or_default();
        let error: Value = serde_json::from_str(last_line).unwrap_or_default();
        let message = error["message"].as_str().unwrap_or(last_line);
        writeln!(self.transcript, "{description} [{}] {message}", result.exit_code).unwrap();
    }

    /// Runs the user's own commands, which can fail, as a pull does on a conflict.
    fn run_user_script(&mut self, directory: &Path, description: &str, script: &str) -> bool {
        let mut command = self.env.build_command("sh");
        command.args(["-ec", &format!("{USER_SCRIPT_PREAMBLE}; {script}")]).current_dir(directory);
        let result = self.env.spawn_command(&mut command).wait_for_exit();
        self.record_result(description, &result);
        result.exit_code == 0
    }

    fn apply_event(&mut self, event: Event) {
        let marker = self.generate_marker("work");
        let base = self.base;
        let new_base = if base == "main" { "trunk" } else { "main" };
        let commit_file = format!("echo {marker} > {marker}; git add {marker}; git commit -qm 'Add {marker}' {marker}");
        let enter_clone = "cd ~/colleague; git pull -q; git submodule -q update";
        let push_submodule = format!("git -C lib push -q origin $(git rev-parse :lib):refs/heads/{marker}");
        let script = match event {
            Event::Nothing => return,
            Event::ColleaguePushesFile => format!("{enter_clone}; {commit_file}; git push -q"),
            Event::ColleagueUpdatesSubmodule => format!(
                "{enter_clone}; (cd lib; {commit_file}); git commit -qam 'Update to {marker}'; {push_submodule}; git push -q"
            ),
            Event::UserCommits => commit_file,
            Event::UserPulls => format!(
                "git switch -q {base}; git submodule -q update
                 git pull -q --no-rebase --no-edit || git merge --abort; git submodule -q update"
            ),
            Event::UserPushes => {
                format!("{}; git push -q origin {base}:main", push_submodule.replace(":lib", &format!("{base}:lib")))
            }
            Event::UserSwitchesBranch => format!(
                "if [ $(git branch --show-current) = side ]; then git switch -q {base}; else git switch -q side; fi
                 git submodule -q update"
            ),
            Event::UserRenamesBase => format!("git branch -m {base} {new_base}"),
            Event::TrashExpires => {
                let sql = "UPDATE trash SET removed_at = removed_at - 1000 * 3600 * 24 * 100";
                self.env.open_state_db().execute(sql, []).unwrap();
                "inspan workspace trash".into()
            }
        };
        let has_succeeded = self.run_user_script(&self.env.repo.clone(), &format!("{event:?} {marker}"), &script);
        if has_succeeded && event == Event::UserRenamesBase {
            self.base = new_base;
        }
    }

    /// Edits a workspace. One that is not live is first restored, or created with `creation_template`.
    fn apply_edit(&mut self, edit: Action, creation_template: &'static str) -> Verdict {
        let mut directory = None;
        for template in ["workspace restore @", creation_template, "workspace new @ --agent hooked", ""] {
            directory = self.find_live_directory(edit.workspace);
            if directory.is_some() || template.is_empty() {
                break;
            }
            self.run_concurrently(&[Action {
                template,
                kill: edit.kill.filter(|_| template == creation_template),
                ..edit
            }])?;
            self.list_live_rows(); // runs the crash recovery
        }
        let Some(directory) = directory else { return Ok(()) };
        let marker = self.generate_marker("work");
        let script = edit.format_line(self.base, &marker);
        let description = format!("in {}: {script}", edit.workspace);
        if self.run_user_script(
            &directory,
            &description,
            &format!("git rm -qf --ignore-unmatch *.forbidden; rm -f *.forbidden; {script}"),
        ) {
            self.work.insert(marker.clone());
        }
        if edit.template.ends_with("rm #") {
            self.deleted_markers.push(marker.clone());
        }
        self.marker_origins.insert(marker, edit.workspace);
        self.record_commit_subjects();
        Ok(())
    }

    fn run_concurrently(&mut self, actions: &[Action]) -> Result<Vec<FinishedCommand>, Violation> {
        let mut running_commands = Vec::new();
        for &action in actions {
            let marker = self.generate_marker("text");
            let line = action.format_line(self.base, &marker);
            let arguments = format!("--json {line}");
            let script = match action.kill {
                None => format!("exec inspan {arguments}"),
                Some(Kill::AfterChildProcess(step)) => kills::build_shim_script(step, &arguments),
                Some(Kill::BeforeRename(step)) => kills::build_strace_script("/^rename", step, &arguments),
                Some(Kill::BeforeSync(step)) => kills::build_strace_script("/sync$", step, &arguments),
            };
            let command = self.env.spawn_command(self.env.build_command("sh").args(["-c", &script]));
            running_commands.push((action, line, marker, command));
        }
        let mut commands = Vec::new();
        for (action, line, marker, command) in running_commands {
            let result = command.wait_for_exit();
            self.last_exit_code = Some(result.exit_code).filter(|&exit_code| exit_code != KILLED);
            let kill = action.kill.filter(|_| result.exit_code == KILLED);
            self.record_result(
                &format!("$ {line}{}", kill.map(|kill| format!(" {kill:?}")).unwrap_or_default()),
                &result,
            );
            if line.starts_with("workspace commit") {
                for marker in
                    self.deleted_markers.iter().filter(|marker| self.marker_origins[*marker] == action.workspace)
                {
                    self.work.remove(marker);
                }
            }
            commands.push(FinishedCommand { action, line, marker, result });
        }
        let has_crashed = |command: &&FinishedCommand| match command.result.exit_code {
            KILLED => command.action.kill.is_none(),
            exit_code => !matches!(exit_code, 0 | 1 | 3 | 4),
        };
        ensure_empty(commands.iter().filter(has_crashed).map(|command| &command.line), Violation::Crash)?;
        Ok(commands)
    }

    /// Verifies that the target of a successful merge has the changes that were made and committed in its workspace.
    fn verify_reported_merge(&self, command: &FinishedCommand, heads: &BTreeMap<&str, Markers>) -> Verdict {
        let workspace = command.action.workspace;
        let Some(head_markers) = heads.get(workspace).filter(|_| command.result.exit_code == 0) else { return Ok(()) };
        let reports: Value = serde_json::from_str(&command.result.stdout).unwrap();
        let target = reports[0]["into"].as_str().unwrap();
        // A concurrent command can remove a workspace that is the target, with its branch.
        if !self.env.list_branches().iter().any(|branch| branch == target) {
            return Ok(());
        }
        let checkout = self.find_live_directory(target).unwrap_or_else(|| self.env.repo.clone());
        let missing_markers = head_markers - &list_markers(&self.env, &checkout, target);
        let is_own = |marker: &String| self.marker_origins.get(marker) == Some(&workspace);
        ensure_empty(missing_markers.into_iter().filter(is_own), Violation::UnmergedChange)
    }

    fn list_base_markers(&self) -> Markers {
        list_markers(&self.env, &self.env.repo, self.base)
    }

    /// Lists the markers in the head of each live workspace, if one of `commands` is a merge.
    fn list_merged_head_markers(&self, commands: &[Action]) -> BTreeMap<&'static str, Markers> {
        if !commands.iter().any(|command| command.template.starts_with("workspace merge @")) {
            return BTreeMap::new();
        }
        let list_head_markers = |name| Some((name, list_markers(&self.env, &self.find_live_directory(name)?, "HEAD")));
        WORKSPACE_NAMES.into_iter().filter_map(list_head_markers).collect()
    }

    /// Records the commits on all branches and in the workspaces' submodules, by subject, which a rebase preserves.
    fn record_commit_subjects(&mut self) {
        let script = "git log --branches --no-merges --format=%s
            for submodule in ~/.local/share/inspan/workspaces/shop/*/lib/.git; do
              git --git-dir $submodule log --no-merges --format=%s || :
            done";
        self.work.extend(query_lines(&self.env, &self.env.repo, script));
    }

    fn list_live_rows(&self) -> Vec<Value> {
        let rows = self.env.run_json("workspace list").as_array().unwrap().clone();
        rows.into_iter().filter(|row| row["state"] == "live" && row["name"] != "main").collect()
    }

    fn find_live_directory(&self, name: &str) -> Option<PathBuf> {
        Some(self.env.home.join(".local/share/inspan/workspaces/shop").join(name)).filter(|path| path.is_dir())
    }

    fn read_settings(&self) -> [String; 3] {
        let env = &self.env;
        [env.home.join(".gitconfig"), env.repo.join(".git/config"), env.get_config_path()].map(read_file)
    }
}
