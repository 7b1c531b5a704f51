//! A member's role prompt: the standing instructions that are composed from the team's files in the primary checkout.

use crate::agent::Agent;
use crate::agent::profile::system_prompt;
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::mail::notification;
use crate::mail::send::{MessageDraft, store_message};
use crate::project::Project;
use crate::team::config::MemberConfig;
use crate::team::files::{TEAM_DIRECTORY, read_team_file};
use crate::team::member::TeamMember;
use crate::team::role::Role;

define_error_codes! {
    /// The team's rules file or a member's role file does not exist.
    TEAM_FILE_MISSING: Failed,
    /// The team's files do not form a valid role prompt, usually because they are too large.
    TEAM_ROLE_PROMPT_INVALID: Failed,
}

/// When a member reads a role prompt that is mailed to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RolePromptDelivery {
    /// The message wakes the member.
    Immediate,
    /// The message does not wake the member, which reads it together with its next message.
    WithNextMessage,
}

/// Composes the role prompt of the member that the config names `member_name`.
///
/// `member_name` selects the identity file. `lead_name` is the name of the lead's agent, which differs from the name in
/// the config if an existing agent became the lead.
pub fn compose_role_prompt(
    project: &Project,
    member_name: &Name,
    member: &MemberConfig,
    lead_name: &Name,
    workers: &[(Name, MemberConfig)],
) -> Result<String> {
    let worker_descriptions: Vec<String> =
        workers.iter().map(|(name, worker)| format!("`{name}` ({})", worker.describe_role())).collect();
    let introduction = format!(
        "Your role in a team is {}. Its lead is `{lead_name}`, and its workers are: {}. Its brain is in {}.",
        member.describe_role(),
        worker_descriptions.join(", "),
        project.root.join(TEAM_DIRECTORY).join("brain").display()
    );
    // The protocol is built in, so that no edit of the team's files can remove it.
    let protocol = match member.get_effective_role() {
        Role::Lead => include_str!("templates/protocol-lead.md").into(),
        Role::Builder | Role::Reviewer => {
            include_str!("templates/protocol-worker.md").replace("{lead}", lead_name.as_str())
        }
    };
    let sections = [
        Some(introduction),
        Some(read_required_section(project, "rules.md")?),
        read_optional_section(project, "style.md")?,
        read_optional_section(project, &format!("identities/{member_name}.md"))?,
        Some(read_required_section(project, &member.get_role_file_path())?),
        read_optional_section(project, "brain/now.md")?,
        Some(protocol),
    ];
    let text = sections.iter().flatten().map(|section| section.trim()).collect::<Vec<_>>().join("\n\n");
    system_prompt::validate_role(&text).map_err(|error| {
        Diagnostic::new(TEAM_ROLE_PROMPT_INVALID, format!("cannot build the role prompt of `{member_name}`: {error}"))
            .with_hint(format!("shorten the files in {TEAM_DIRECTORY}"))
            .into()
    })
}

fn read_optional_section(project: &Project, relative_path: &str) -> Result<Option<String>> {
    read_team_file(&project.root, &format!("{TEAM_DIRECTORY}/{relative_path}"))
}

fn read_required_section(project: &Project, relative_path: &str) -> Result<String> {
    read_optional_section(project, relative_path)?.ok_or_else(|| {
        Diagnostic::new(TEAM_FILE_MISSING, format!("{TEAM_DIRECTORY}/{relative_path} is missing"))
            .with_hint("create it with `inspan team init`")
            .into()
    })
}

/// Returns whether `role_prompt` differs from the one that is stored for `agent`.
pub fn has_role_prompt_changed(app: &AppContext, agent: &Agent, role_prompt: &str) -> Result<bool> {
    let sql = "SELECT 1 FROM agents WHERE id = ? AND role IS NOT ?";
    Ok(app.state_db.query_optional_row(sql, (&agent.id, role_prompt), |_| Ok(()))?.is_some())
}

/// Mails `role_prompt` to `member`.
///
/// Claude Code and Codex keep the system prompt with which a conversation began, even after a resume, so a changed
/// role prompt can reach an existing conversation only as a message.
pub fn send_role_prompt(
    app: &AppContext,
    member: &TeamMember,
    role_prompt: &str,
    delivery: RolePromptDelivery,
) -> Result<()> {
    let db = app.open_project_db(&member.agent.project)?;
    let recipient = member.get_address();
    let now = Time::now();
    let instructions = system_prompt::build_system_prompt(&recipient.name, Some(role_prompt));
    let body = format!("These are now your standing instructions.\n\n{instructions}");
    db.run_transaction(|| {
        // `mark_announced` applies to all earlier messages, so it must not run while another one is unannounced.
        let should_suppress_wakeup = delivery == RolePromptDelivery::WithNextMessage
            && notification::list_unannounced_messages(&db, &recipient)?.is_empty();
        store_message(&db, &MessageDraft::from_watchdog(vec![recipient.clone()], body), now)?;
        if should_suppress_wakeup {
            notification::mark_announced(&db, &recipient, now)?;
        }
        Ok(())
    })
}
