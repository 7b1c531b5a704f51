//! Loads an assistant's profile, which describes how to start it, send input to it and classify its screen.
//!
//! The built-in profiles are the TOML files in `profiles/`. The user's config can override any field or add profiles.

pub mod integration;
pub mod prompt;
pub mod system_prompt;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize};
use toml::{Table, Value};

use self::integration::{AccessMethod, HookProtocol, TranscriptFormat};
use crate::agent::screen::rules::ScreenRules;
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::suggest::build_not_found_error;
use crate::config::Config;
use crate::context::app::AppContext;
use crate::tmux::input::Key;

define_error_codes! {
    /// No assistant has the given name.
    ASSISTANT_NOT_FOUND: Failed,
    /// An `[assistants.NAME]` table in the user's config is invalid.
    ASSISTANT_PROFILE_INVALID: Failed,
}

const GENERIC_PROFILE: &str = include_str!("profiles/generic.toml");
/// The name and the TOML source of each built-in profile. `build.rs` generates the list.
const BUILT_IN_PROFILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/profiles.rs"));
/// The common prefix of `{role}`, `{role-toml}` and `{role-file}`.
const ROLE_PLACEHOLDER_PREFIX: &str = "{role";

/// The most reliable source of state information that an assistant provides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum StateSource {
    Hooks,
    Screen,
    Activity,
}

/// The settings of one assistant. The field names are the keys of `[assistants.NAME]`.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Profile {
    /// The product name, for display.
    pub title: String,
    /// The test suite runs the real program.
    pub tested: bool,
    pub command: Vec<String>,
    /// Arguments that are appended to `command`, so that they still apply if the user overrides `command`.
    pub args: Vec<String>,
    /// The arguments that pass the first prompt as `{prompt}`. If empty, the prompt is typed.
    pub prompt: Vec<String>,
    /// The arguments that pass a role: as `{role}`, quoted as `{role-toml}`, or in `{role-file}`.
    pub role: Vec<String>,
    /// If a role cannot be passed, the system prompt is prepended to the first prompt even if the agent has no role.
    pub briefing: bool,
    /// Environment variables to set. Their values can contain the role placeholders.
    pub env: BTreeMap<String, String>,
    /// Environment variables that the program must not inherit.
    #[serde(default)]
    pub unset: Vec<String>,
    /// The arguments that start a conversation with the generated ID `{conversation}`.
    pub new_conversation: Vec<String>,
    /// The arguments that resume the conversation `{conversation}`.
    pub resume: Vec<String>,
    /// The program's flags with which the user can select a conversation.
    pub conversation_flags: Vec<String>,
    #[serde(default, deserialize_with = "deserialize_name_or_false")]
    pub hooks: Option<HookProtocol>,
    #[serde(default, deserialize_with = "deserialize_name_or_false")]
    pub access: Option<AccessMethod>,
    #[serde(default, deserialize_with = "deserialize_name_or_false")]
    pub transcript: Option<TranscriptFormat>,
    /// The keys that interrupt a turn.
    pub interrupt: Vec<Key>,
    /// The key that clears the input box, to which an interrupt can restore the prompt.
    pub clear_input: Option<Key>,
    /// The prefix for a prompt that the assistant would otherwise interpret as one of its commands.
    pub command_escape: String,
    enter_delay_ms: u64,
    pub screen: ScreenRules,
}

impl Profile {
    /// Lists the names of the built-in and the configured assistants, sorted and in lowercase.
    pub fn list_names(config: &Config) -> Vec<String> {
        let built_in_names = BUILT_IN_PROFILES.iter().map(|(name, _)| (*name).to_owned());
        let configured_names = config.assistants.keys().map(|name| name.to_lowercase());
        let names: BTreeSet<String> = built_in_names.chain(configured_names).collect();
        names.into_iter().collect()
    }

    /// Returns a warning message if the setting `agent.default` is not the name of an assistant.
    pub fn describe_unknown_default(config: &Config) -> Option<String> {
        let default_name = &config.agent.default;
        let names = Self::list_names(config);
        if names.contains(&default_name.to_lowercase()) {
            return None;
        }
        let error =
            build_not_found_error(ASSISTANT_NOT_FOUND, "assistant", default_name, names.iter().map(String::as_str));
        Some(format!("`agent.default`: {error}"))
    }

    /// Loads the profile `name` by merging the generic profile, a built-in profile and `[assistants.NAME]`.
    pub fn load_by_name(config: &Config, name: &Name) -> Result<Self> {
        let mut user_table =
            config.assistants.iter().find(|(key, _)| name.matches_ignore_case(key)).map(|(_, table)| table.clone());
        let built_in_source = find_built_in_profile(name.as_str());
        let parent_source = match user_table.as_mut().and_then(|table| table.remove("extends")) {
            Some(parent_name) => match parent_name.as_str().and_then(find_built_in_profile) {
                Some(source) => Some(source),
                None => {
                    return Err(build_invalid_profile_error(name, "`extends` must name a built-in assistant").into());
                }
            },
            None => built_in_source,
        };
        if user_table.is_none() && parent_source.is_none() {
            return Err(build_unknown_assistant_error(config, name).into());
        }

        let mut table: Table = GENERIC_PROFILE.parse()?;
        if let Some(source) = parent_source {
            table.extend(source.parse::<Table>()?);
        }
        if let Some(user_table) = user_table {
            if built_in_source.is_none() {
                table.insert("tested".into(), false.into());
            }
            merge_tables(&mut table, user_table);
        }
        let profile: Self =
            table.try_into().map_err(|error: toml::de::Error| build_invalid_profile_error(name, &error.to_string()))?;
        profile.validate_arguments(name)?;
        Ok(profile)
    }

    /// Checks that `command` is set, and that each argument list contains its placeholder.
    fn validate_arguments(&self, name: &Name) -> Result<(), Diagnostic> {
        if self.command.is_empty() {
            return Err(build_invalid_profile_error(name, "`command` is missing or empty"));
        }
        for (field, arguments, placeholder) in [
            ("prompt", &self.prompt, "{prompt}"),
            ("role", &self.role, ROLE_PLACEHOLDER_PREFIX),
            ("new-conversation", &self.new_conversation, "{conversation}"),
            ("resume", &self.resume, "{conversation}"),
        ] {
            if !arguments.is_empty() && !arguments.iter().any(|argument| argument.contains(placeholder)) {
                let cause = format!("`{field}` does not contain `{}}}`", placeholder.trim_end_matches('}'));
                return Err(build_invalid_profile_error(name, &cause));
            }
        }
        Ok(())
    }

    /// Loads the generic profile, which holds the defaults of every other profile.
    pub fn load_generic() -> Result<Self> {
        Ok(toml::from_str(GENERIC_PROFILE)?)
    }

    /// Returns the minimum delay between a paste and Enter. Some programs treat an earlier Enter as part of the paste.
    pub fn get_enter_delay(&self) -> Duration {
        Duration::from_millis(self.enter_delay_ms)
    }

    /// Returns the source from which the state of this assistant is inferred.
    pub fn get_state_source(&self) -> StateSource {
        match self.hooks {
            Some(_) => StateSource::Hooks,
            None if self.screen.uses_activity_detection => StateSource::Activity,
            None => StateSource::Screen,
        }
    }

    /// Finds the assistant's executable, or returns `None` if it is not installed.
    ///
    /// A relative path is returned unchecked, because the launcher resolves it in the workspace.
    pub fn find_program(&self, app: &AppContext) -> Option<PathBuf> {
        let command = self.command.first()?;
        let program = if Path::new(command).starts_with("~") {
            app.directories.expand_path(command.as_ref())
        } else {
            command.into()
        };
        let is_workspace_file = program.is_relative() && command.contains('/');
        if is_workspace_file || which::which(&program).is_ok() {
            return Some(program);
        }
        app.list_tool_directories().find_map(|directory| which::which(directory.join(&program)).ok())
    }

    /// Returns whether a value in `role` or `env` contains `placeholder`, which can also be the prefix of one.
    pub fn has_role_placeholder(&self, placeholder: &str) -> bool {
        self.role.iter().chain(self.env.values()).any(|value| value.contains(placeholder))
    }

    /// Returns whether a role can be passed in an argument or an environment variable.
    pub fn supports_role(&self) -> bool {
        self.has_role_placeholder(ROLE_PLACEHOLDER_PREFIX)
    }

    /// Returns `args` without the `conversation_flags` and their values.
    pub fn strip_conversation_args<'a>(&self, args: &'a [String]) -> Vec<&'a String> {
        let is_conversation_flag =
            |arg: &str| self.conversation_flags.iter().any(|flag| arg.split('=').next() == Some(flag));
        let mut retained_args = Vec::new();
        let mut args = args.iter().peekable();
        while let Some(arg) = args.next() {
            if !is_conversation_flag(arg) {
                retained_args.push(arg);
            } else if !arg.contains('=') {
                args.next_if(|value| !value.starts_with('-'));
            }
        }
        retained_args
    }
}

fn build_invalid_profile_error(name: &Name, cause: &str) -> Diagnostic {
    let message = format!("`[assistants.{name}]` in config.toml is not valid: {}", cause.trim_end());
    Diagnostic::new(ASSISTANT_PROFILE_INVALID, message)
        .with_hint("an assistant needs at least `command = [\"program\", \"argument\"]`")
}

fn build_unknown_assistant_error(config: &Config, name: &Name) -> Diagnostic {
    let mut hint = format!("add it to inspan's config.toml as `[assistants.{name}]` with `command = [\"{name}\"]`");
    if name.matches_ignore_case(&config.agent.default) {
        hint = format!("it is your default: change that with `inspan config set agent.default NAME`, or {hint}");
    }
    let names = Profile::list_names(config);
    build_not_found_error(ASSISTANT_NOT_FOUND, "assistant", name.as_str(), names.iter().map(String::as_str))
        .with_hint(hint)
}

/// Deserializes `false` as `None`. TOML has no null, so `false` is how a user disables a field of a built-in profile.
fn deserialize_name_or_false<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Boolean(false) => Ok(None),
        name => name.try_into().map(Some).map_err(serde::de::Error::custom),
    }
}

/// Returns the TOML source of the built-in profile `name`.
fn find_built_in_profile(name: &str) -> Option<&'static str> {
    BUILT_IN_PROFILES.iter().find(|(candidate, _)| candidate.eq_ignore_ascii_case(name)).map(|(_, source)| *source)
}

/// Merges `overrides` into `base` recursively. A `rules` array is prepended; any other value replaces the base value.
fn merge_tables(base: &mut Table, overrides: Table) {
    for (key, value) in overrides {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(base_table)), Value::Table(table)) => merge_tables(base_table, table),
            (Some(Value::Array(base_rules)), Value::Array(rules)) if key == "rules" => {
                base_rules.splice(0..0, rules);
            }
            (_, value) => {
                base.insert(key, value);
            }
        }
    }
}
