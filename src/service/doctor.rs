//! Checks the installation, and names the fix for each problem.
//!
//! It repairs nothing, although like any command it migrates the databases that it opens.

use serde::Serialize;

use crate::agent::Agent;
use crate::agent::profile::Profile;
use crate::common::error::{Error, Result, get_error_hint};
use crate::common::text::{format_count, format_list, quote_shell_path};
use crate::context::app::AppContext;
use crate::context::watchdog_process::{find_running_watchdog, load_watchdog_flags};
use crate::process::Command;
use crate::project::Project;
use crate::project::ports::list_port_reservations;
use crate::service::context::RequestContext;
use crate::tab::clean::list_stale_panes;
use crate::tab::{Tab, TabKind};
use crate::tmux::CommandChain;
use crate::tmux::activity::PLUGIN_OPTION;
use crate::workspace::{Workspace, WorkspacePhase};

const MAX_LISTED_UNKNOWN_KEYS: usize = 5;

/// A global tmux option with a value that is unsafe for running agents.
struct UnsafeTmuxOption {
    name: &'static str,
    unsafe_value: &'static str,
    consequence: &'static str,
    safe_value: &'static str,
}

const UNSAFE_TMUX_OPTIONS: [UnsafeTmuxOption; 3] = [
    UnsafeTmuxOption {
        name: "set-clipboard",
        unsafe_value: "on",
        consequence: "an agent's output can write your clipboard",
        safe_value: "external",
    },
    UnsafeTmuxOption {
        name: "exit-unattached",
        unsafe_value: "on",
        consequence: "detaching terminates the server and every agent",
        safe_value: "off",
    },
    UnsafeTmuxOption {
        name: "allow-passthrough",
        unsafe_value: "all",
        consequence: "an agent in a hidden window can send escape sequences to your terminal",
        safe_value: "off",
    },
];

/// The severity of a [`DoctorFinding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum FindingStatus {
    Ok,
    Warning,
    Error,
}

/// One result of a check.
#[derive(Serialize)]
pub struct DoctorFinding {
    /// The name of the check.
    pub check: String,
    pub status: FindingStatus,
    pub detail: String,
    /// What the user should do, usually a command to run.
    pub fix: Option<String>,
}

fn build_ok_finding(check: &str, detail: impl Into<String>) -> DoctorFinding {
    DoctorFinding { check: check.into(), status: FindingStatus::Ok, detail: detail.into(), fix: None }
}

fn build_warning_finding(check: &str, detail: impl Into<String>, fix: impl Into<String>) -> DoctorFinding {
    DoctorFinding { check: check.into(), status: FindingStatus::Warning, detail: detail.into(), fix: Some(fix.into()) }
}

fn build_error_finding(check: &str, error: &Error) -> DoctorFinding {
    let fix = get_error_hint(error).map(Into::into);
    DoctorFinding { check: check.into(), status: FindingStatus::Error, detail: format!("{error:#}"), fix }
}

type DoctorCheck = fn(&AppContext) -> Result<Vec<DoctorFinding>>;

/// The checks in order, each with the name under which its error is reported.
const DOCTOR_CHECKS: [(&str, DoctorCheck); 8] = [
    ("git", check_git),
    ("tmux", check_tmux),
    ("settings", check_settings),
    ("assistants", check_assistants),
    ("stores", check_databases),
    ("watchdog", check_watchdog),
    ("orphans", check_orphans),
    ("amux", check_amux_directory),
];

/// Runs every check. It cannot fail: any error, including unusable settings or databases, becomes a finding.
pub fn run_doctor_checks(context: &RequestContext) -> Vec<DoctorFinding> {
    let app = match context.get_app() {
        Ok(app) => app,
        Err(error) => return vec![build_error_finding("settings and stores", &error)],
    };
    DOCTOR_CHECKS
        .iter()
        .flat_map(|(name, run_check)| run_check(app).unwrap_or_else(|error| vec![build_error_finding(name, &error)]))
        .collect()
}

fn check_git(app: &AppContext) -> Result<Vec<DoctorFinding>> {
    let version = Command::new(app.locate_git()?).with_arg("--version").capture_text()?;
    Ok(vec![build_ok_finding("git", version)])
}

fn check_tmux(app: &AppContext) -> Result<Vec<DoctorFinding>> {
    let tmux = app.get_tmux()?;
    let version = tmux.build_command(&CommandChain::from_command(["-V"])).capture_text()?;
    let mut findings = vec![build_ok_finding("tmux", version)];

    let query_option = |name: &str| tmux.query_server(&CommandChain::from_command(["show", "-gqv", name]));
    let Some(plugin_option) = query_option(PLUGIN_OPTION)? else {
        findings.push(build_ok_finding("tmux server", "not running, so the plugin and its settings were not checked"));
        return Ok(findings);
    };
    if plugin_option.is_empty() {
        let fix = "add `run-shell 'inspan plugin load'` to tmux.conf, and run `inspan plugin load`";
        findings.push(build_warning_finding("plugin", "not loaded, so there are no badges or keys", fix));
    } else {
        findings.push(build_ok_finding("plugin", "loaded"));
    }
    for UnsafeTmuxOption { name, unsafe_value, consequence, safe_value } in UNSAFE_TMUX_OPTIONS {
        if query_option(name)?.as_deref() == Some(unsafe_value) {
            let detail = format!("with `{name} {unsafe_value}`, {consequence}");
            let fix = format!("put `set -g {name} {safe_value}` in tmux.conf");
            findings.push(build_warning_finding("tmux setting", detail, fix));
        }
    }
    Ok(findings)
}

fn check_settings(app: &AppContext) -> Result<Vec<DoctorFinding>> {
    let unknown_keys = &app.config.unknown_keys;
    if unknown_keys.is_empty() {
        return Ok(vec![build_ok_finding("settings", app.directories.config_file.display().to_string())]);
    }
    let detail = format!("unknown: {}", format_list(unknown_keys, MAX_LISTED_UNKNOWN_KEYS));
    Ok(vec![build_warning_finding("settings", detail, "correct them with `inspan config edit`")])
}

fn check_assistants(app: &AppContext) -> Result<Vec<DoctorFinding>> {
    let mut findings = Vec::new();
    if let Some(detail) = Profile::describe_unknown_default(&app.config) {
        let fix = "choose one with `inspan config set agent.default NAME`";
        findings.push(build_warning_finding("default assistant", detail, fix));
    }
    findings.extend(Profile::list_names(&app.config).iter().filter_map(|name| check_assistant(app, name)));
    Ok(findings)
}

/// Checks one assistant. One that is not installed has no finding, unless the settings refer to it.
fn check_assistant(app: &AppContext, name: &str) -> Option<DoctorFinding> {
    let check = format!("assistant {name}");
    let profile = match name.parse().map_err(Into::into).and_then(|name| Profile::load_by_name(&app.config, &name)) {
        Ok(profile) => profile,
        Err(error) => return Some(build_error_finding(&check, &error)),
    };
    if let Some(program) = profile.find_program(app) {
        return Some(build_ok_finding(&check, program.display().to_string()));
    }
    let is_configured =
        name.eq_ignore_ascii_case(&app.config.agent.default) || app.config.assistants.contains_key(name);
    let fix = "install it, or see the others with `inspan agent assistants`";
    is_configured.then(|| build_warning_finding(&check, "its program was not found", fix))
}

fn check_databases(app: &AppContext) -> Result<Vec<DoctorFinding>> {
    app.state_db.check_integrity()?;
    let mut findings = vec![build_ok_finding("state store", app.directories.state.display().to_string())];
    for project in Project::list_all(app)? {
        findings.push(check_project(app, &project)?);
    }
    Ok(findings)
}

fn check_project(app: &AppContext, project: &Project) -> Result<DoctorFinding> {
    let check = format!("project {}", project.name);
    let database_path = app.get_project_directory(&project.id).join("project.db");
    // Opening a missing database would create an empty one.
    let has_database = database_path.exists();
    if has_database && let Err(error) = app.open_project_db(&project.id).and_then(|db| db.check_integrity()) {
        return Ok(build_error_finding(&check, &error));
    }
    if !project.is_repository_present() {
        let detail =
            format!("its repository is no longer at {}", quote_shell_path(&project.load_last_known_root(app)?));
        let fix =
            format!("run `inspan project add NEW_PATH` if it has moved, or `inspan project remove {}`", project.name);
        return Ok(build_warning_finding(&check, detail, fix));
    }
    // A project's first event creates its database, and creating a workspace or an agent records an event.
    if !has_database && has_workspaces_or_agents(app, project)? {
        let detail = format!("{} is missing, with the project's board, mail and events", database_path.display());
        let fix = "restore it from a backup, or else the next command creates an empty one";
        return Ok(build_warning_finding(&check, detail, fix));
    }
    Ok(build_ok_finding(&check, project.root.display().to_string()))
}

fn has_workspaces_or_agents(app: &AppContext, project: &Project) -> Result<bool> {
    let has_workspaces = Workspace::list_for_project(app, project)?.iter().any(|workspace| !workspace.is_primary());
    Ok(has_workspaces || !Agent::list_all(app, Some(&project.id))?.is_empty())
}

fn check_watchdog(app: &AppContext) -> Result<Vec<DoctorFinding>> {
    let flags = load_watchdog_flags(app)?;
    let agents = Agent::list_all(app, None)?;
    let finding = match find_running_watchdog(app)? {
        _ if flags.paused => {
            build_warning_finding("watchdog", "automatic prompts are paused", "run `inspan watchdog resume`")
        }
        Some(process) => build_ok_finding("watchdog", format!("running (pid {})", process.pid)),
        None if flags.stopped || agents.iter().filter_map(|agent| agent.tab.as_ref()).any(Tab::is_running) => {
            let detail = "not running, so agents are not notified of mail";
            build_warning_finding("watchdog", detail, "run `inspan watchdog start`")
        }
        None => build_ok_finding("watchdog", "not needed: no agent is running"),
    };
    Ok(vec![finding])
}

fn check_orphans(app: &AppContext) -> Result<Vec<DoctorFinding>> {
    let mut findings = Vec::new();
    // A script's tab stays open intentionally, to show its output.
    let stale_tab_count = list_stale_panes(app)?.iter().filter(|pane| pane.kind != Some(TabKind::Script)).count();
    if stale_tab_count > 0 {
        let detail = format_count(stale_tab_count, "stale tab");
        findings.push(build_warning_finding("orphans", detail, "run `inspan tab clean`"));
    }
    let orphaned_range_count = list_port_reservations(app)?.iter().filter(|reservation| reservation.orphan).count();
    if orphaned_range_count > 0 {
        let detail = format!("{} without a workspace", format_count(orphaned_range_count, "port range"));
        findings.push(build_warning_finding("orphans", detail, "run `inspan ports release`"));
    }
    for project in Project::list_all(app)? {
        for workspace in Workspace::list_for_project(app, &project)? {
            if workspace.phase == WorkspacePhase::Live && !workspace.is_primary() && !workspace.path.exists() {
                findings.push(build_missing_directory_finding(&project, &workspace));
            }
        }
    }
    if findings.is_empty() {
        findings.push(build_ok_finding("orphans", "none"));
    }
    Ok(findings)
}

fn build_missing_directory_finding(project: &Project, workspace: &Workspace) -> DoctorFinding {
    let format_command = |verb| format!("`inspan --project {} workspace {verb} {}`", project.name, workspace.name);
    let detail = format!("the directory of `{}` is missing", workspace.name);
    let fix = format!("recreate it with {}, or remove it with {}", format_command("restore"), format_command("remove"));
    build_warning_finding("orphans", detail, fix)
}

fn check_amux_directory(app: &AppContext) -> Result<Vec<DoctorFinding>> {
    if !app.directories.home.join(".amux").is_dir() {
        return Ok(Vec::new());
    }
    let detail = "~/.amux is not read: enter its secrets with `inspan env set` and its scripts with \
                  `inspan script set`, and while both tools run, change `ports.base`";
    Ok(vec![build_ok_finding("amux", detail)])
}
