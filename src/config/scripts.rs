//! The script settings, which have the same form in the repository, workspace and project layers.

use serde::{Deserialize, Serialize};

use crate::common::sql::text_column;

/// The kind of a script, which determines when it runs.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Script {
    /// Runs in a new or restored workspace.
    Setup,
    /// Runs on request, typically as a development server.
    Run,
    /// Runs before a workspace is shelved or removed.
    Archive,
    /// Runs when an agent's turn ends.
    OnDone,
    /// Tests the work in a checkout.
    Check,
}
text_column!(Script);

impl Script {
    /// Every script, in the order in which they are listed.
    pub const ALL: [Self; 5] = [Self::Setup, Self::Run, Self::Archive, Self::OnDone, Self::Check];
}

/// Whether a workspace can have several active runs of its run script.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum RunMode {
    /// A new run stops the previous one.
    #[default]
    Nonconcurrent,
    /// Runs can overlap.
    Concurrent,
}

/// A script as it is written in a config file: one shell command or a list of them.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(untagged, expecting = "expected a command, or a list of commands")]
pub enum ScriptCommands {
    One(String),
    Many(Vec<String>),
}

/// The scripts and the run mode that one layer defines.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct ScriptSettings {
    pub setup: Option<ScriptCommands>,
    pub run: Option<ScriptCommands>,
    pub archive: Option<ScriptCommands>,
    pub on_done: Option<ScriptCommands>,
    pub check: Option<ScriptCommands>,
    pub run_mode: Option<RunMode>,
}

impl ScriptSettings {
    /// Lists the non-blank commands of `script`. The list is empty if this layer does not define the script.
    pub fn list_commands(&self, script: Script) -> Vec<String> {
        let definition = match script {
            Script::Setup => &self.setup,
            Script::Run => &self.run,
            Script::Archive => &self.archive,
            Script::OnDone => &self.on_done,
            Script::Check => &self.check,
        };
        let commands = match definition {
            Some(ScriptCommands::One(command)) => std::slice::from_ref(command),
            Some(ScriptCommands::Many(commands)) => commands,
            None => &[],
        };
        commands.iter().filter(|command| !command.trim().is_empty()).cloned().collect()
    }
}
