//! Renders scripts and their progress, for the verbs that start or list them.

use crate::common::error::Result;
use crate::common::name::Name;
use crate::config::scripts::Script;
use crate::project::trust::TrustStatus;
use crate::script::layers::ResolvedScript;
use crate::service::script::runs::ScriptProgress;
use crate::service::workspace::setup::SetupEvent;
use crate::ui;
use crate::ui::table::{Color, Table, build_cell};

pub fn print_script_progress(progress: ScriptProgress) {
    match progress {
        ScriptProgress::PortAssigned(port) => ui::print_status(format_args!("INSPAN_PORT is {port}")),
        ScriptProgress::Output(text) => ui::forward_child_output(text),
    }
}

/// Reports that `script` has succeeded if the command waited for it, and otherwise that it has started.
pub fn print_script_status(workspace_name: &Name, script: Script, has_waited: bool) {
    if has_waited {
        ui::print_status(format_args!("The {script} script of `{workspace_name}` succeeded"));
    } else {
        let command = format!("inspan workspace logs {workspace_name} {script} --follow");
        ui::print_status(format_args!("Started the {script} script in a tab; watch it with `{command}`"));
    }
}

pub fn print_setup_event(event: SetupEvent) {
    match event {
        SetupEvent::Started(workspace_name) => print_script_status(workspace_name, Script::Setup, false),
        SetupEvent::Progress(progress) => print_script_progress(progress),
        SetupEvent::Succeeded(workspace_name) => print_script_status(workspace_name, Script::Setup, true),
    }
}

pub fn print_script_table(scripts: &[ResolvedScript]) -> Result<()> {
    let mut table = Table::new(&["SCRIPT", "LAYER", "TRUST", "COMMAND"]);
    for ResolvedScript { script, layer, trust, commands, .. } in scripts {
        let trust_cell =
            if *trust == TrustStatus::Trusted { build_cell(trust) } else { build_cell(trust).fg(Color::Red) };
        table.add_row([build_cell(script), build_cell(layer), trust_cell, build_cell(commands.join(" && "))]);
    }
    table.print_table(3)
}
