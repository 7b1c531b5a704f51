//! `inspan agent list`.

use crate::agent::session::check_in::CheckIn;
use crate::cli::agent::render;
use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::time::{Time, format_age};
use crate::service::agent::list::{ListAgentsRequest, ListAgentsResponse, list_agents};
use crate::service::agent::summary::AgentSummary;
use crate::ui;
use crate::ui::table::{Table, build_cell};

/// List agents: who is starting, working, waiting for you, idle or gone
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan agent list --json | jq -r '.[] | select(.state == \"waiting\") | .name'")]
pub struct Args {
    /// Those of every project, as outside a repository
    #[arg(short, long)]
    all: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let response = list_agents(context, ListAgentsRequest { all_projects: args.all })?;
    if context.is_json {
        return ui::print_json(&response.agents);
    }
    if response.agents.is_empty() {
        ui::print_status("No agents");
        ui::print_hint("start one with `inspan workspace new NAME --agent claude`");
        return Ok(());
    }
    print_agent_table(&response)
}

fn print_agent_table(response: &ListAgentsResponse) -> Result<()> {
    let mut headers = vec!["NAME", "STATE", "ASSISTANT", "WORKSPACE", "REASON"];
    if response.agents.iter().any(|agent| agent.check_in.is_some()) {
        headers.push("CHECK-IN");
    }
    let mut table = Table::new(&headers);
    for agent in &response.agents {
        let workspace_cell = if response.covers_all_projects {
            build_cell(format!("{}/{}", agent.project, agent.workspace))
        } else {
            build_cell(&agent.workspace)
        };
        let cells = [
            build_cell(&agent.name),
            build_cell(agent.state).fg(render::get_state_color(agent.state)),
            build_cell(&agent.assistant),
            workspace_cell,
            build_cell(format_reason(agent)),
        ];
        let check_in_cell = agent.check_in.as_ref().map(|check_in| build_cell(format_check_in(check_in)));
        table.add_row(cells.into_iter().chain(check_in_cell));
    }
    table.print_table(3)
}

fn format_reason(agent: &AgentSummary) -> String {
    match (agent.reason.as_str(), agent.unread_count) {
        (reason, 0) => reason.to_owned(),
        ("", unread_count) => format!("{unread_count} unread"),
        (reason, unread_count) => format!("{reason}; {unread_count} unread"),
    }
}

fn format_check_in(check_in: &CheckIn) -> String {
    let age = format_age(Time::now().get_duration_since(check_in.at));
    format!("{} {age} ago: {}", check_in.state, check_in.summary)
}
