//! The `[team]` table of a repository's config: the members, their roles and their assistants.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde::Deserialize;

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::config::amux::AMUX_CONFIG_FILE;
use crate::config::repository::RepositoryConfig;
use crate::context::app::AppContext;
use crate::context::caller::{HUMAN_NAME, WATCHDOG_NAME};
use crate::project::{Project, trust};
use crate::team::files::{TEAM_DIRECTORY, build_not_initialized_error};
use crate::team::role::Role;

define_error_codes! {
    /// The `team` table of the repository's config is invalid.
    TEAM_CONFIG_INVALID: Failed,
    /// The user has not approved the current content of the config that defines the team.
    TEAM_CONFIG_NOT_TRUSTED: Refused,
    /// A member's role has no file, and its name is close to that of a standard role.
    TEAM_ROLE_MISSPELLED: Failed,
}

/// The `[team]` table with the default members.
pub(super) const TEAM_CONFIG_TEMPLATE: &str = include_str!("templates/config.toml");
/// A custom role within this edit distance of a standard role is taken for a misspelling.
const MAX_MISSPELLING_DISTANCE: usize = 2;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TeamSection {
    members: BTreeMap<Name, MemberConfig>,
}

/// The settings of one team member.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MemberConfig {
    /// A standard role or a custom one. It selects the member's file in `roles/`.
    #[serde(rename = "role")]
    pub role_name: Name,
    /// A custom role acts as a reviewer instead of a builder.
    #[serde(default, rename = "reviews")]
    pub is_reviewer: bool,
    /// `None` selects the user's default assistant.
    pub assistant: Option<String>,
    /// Additional arguments for the assistant.
    #[serde(default)]
    pub args: Vec<String>,
}

impl MemberConfig {
    /// Returns the standard role that `role_name` names, or `None` for a custom role.
    pub fn get_standard_role(&self) -> Option<Role> {
        self.role_name.as_str().to_lowercase().parse().ok()
    }

    /// Returns the standard role whose rules apply to the member.
    pub fn get_effective_role(&self) -> Role {
        self.get_standard_role().unwrap_or(if self.is_reviewer { Role::Reviewer } else { Role::Builder })
    }

    /// Returns the settings of a member that is still running as `role`, which the config may no longer specify.
    pub fn with_role(&self, role: Role) -> Self {
        let mut config = self.clone();
        if role != self.get_effective_role() {
            config.role_name = Name::from_text_lossy(&role.to_string());
        }
        config
    }

    /// Returns the path of the role's file, relative to the team directory.
    pub fn get_role_file_path(&self) -> String {
        match self.get_standard_role() {
            Some(role) => format!("roles/{role}.md"),
            None => format!("roles/{}.md", self.role_name),
        }
    }

    /// Describes the role for a prompt: `builder`, or `tester, a kind of builder`.
    pub fn describe_role(&self) -> String {
        match self.get_standard_role() {
            Some(role) => role.to_string(),
            None => format!("{}, a kind of {}", self.role_name, self.get_effective_role()),
        }
    }

    /// Returns the worker role of which `role_name` is probably a misspelling.
    fn find_intended_role(&self) -> Option<Role> {
        if self.is_reviewer {
            return None;
        }
        let actual_name = self.role_name.as_str().to_lowercase();
        [Role::Builder, Role::Reviewer].into_iter().find(|role| {
            let standard_name = role.to_string();
            !actual_name.contains(&standard_name)
                && strsim::damerau_levenshtein(&actual_name, &standard_name) <= MAX_MISSPELLING_DISTANCE
        })
    }
}

/// The validated members of a team, each with its name.
pub struct TeamConfig {
    pub lead: (Name, MemberConfig),
    pub workers: Vec<(Name, MemberConfig)>,
}

impl TeamConfig {
    /// Loads the team of `project`, and fails unless the user has approved the config that defines it.
    pub fn load_approved(app: &AppContext, project: &Project) -> Result<Self> {
        let build_missing_error = || build_not_initialized_error(project);
        // A missing or invalid team is reported first, so that the user is not asked to approve an unusable config.
        let current_config = RepositoryConfig::load_from_checkout(&project.root)?.ok_or_else(build_missing_error)?;
        Self::from_repository_config(&current_config)?.ok_or_else(build_missing_error)?;
        let Some(approved_config) = trust::load_approved_config(app, project)? else {
            let message =
                format!("the team is defined in {}, whose current content is not trusted", current_config.file);
            let hint = "the user reads and approves it with `inspan trust allow`";
            return Err(Diagnostic::new(TEAM_CONFIG_NOT_TRUSTED, message).with_hint(hint).into());
        };
        Self::from_repository_config(&approved_config)?.ok_or_else(build_missing_error)
    }

    /// Loads the team from the config in the checkout at `root`, whether or not that config is approved.
    pub(super) fn load_from_checkout(root: &Path) -> Result<Option<Self>> {
        match RepositoryConfig::load_from_checkout(root)? {
            Some(config) => Self::from_repository_config(&config),
            None => Ok(None),
        }
    }

    /// Parses the team of `config`, or returns `None` if it defines none.
    ///
    /// An amux config without a team implies the default members, because inspan's own file would shadow it.
    fn from_repository_config(config: &RepositoryConfig) -> Result<Option<Self>> {
        let file = config.file;
        let table = match config.settings.team.clone() {
            None if file == AMUX_CONFIG_FILE => TEAM_CONFIG_TEMPLATE.parse::<toml::Table>()?.remove("team"),
            team => team.map(Into::into),
        };
        table.map(Self::parse_table).transpose().map_err(|reason| {
            Diagnostic::new(TEAM_CONFIG_INVALID, format!("the team in {file} is not valid: {}", reason.trim_end()))
                .with_hint(format!("correct it with `$EDITOR {file}`"))
                .into()
        })
    }

    /// Parses and validates a `[team]` table. The error is the reason why it is invalid.
    fn parse_table(table: toml::Value) -> Result<Self, String> {
        let TeamSection { members } = table.try_into().map_err(|error: toml::de::Error| error.to_string())?;
        let mut used_names = HashSet::from([HUMAN_NAME.to_owned(), WATCHDOG_NAME.to_owned()]);
        for name in members.keys() {
            if !used_names.insert(name.as_str().to_lowercase()) {
                return Err(format!("the name `{name}` is reserved or already in use"));
            }
        }
        for (name, member) in &members {
            let role = member.get_effective_role();
            if member.is_reviewer && role != Role::Reviewer {
                return Err(format!("`{name}` is a {role}, so it cannot have `reviews = true`"));
            }
        }
        let (leads, workers): (Vec<_>, Vec<_>) =
            members.into_iter().partition(|(_, member)| member.get_effective_role() == Role::Lead);
        let [lead] = leads.try_into().map_err(|_| "exactly one member must have `role = \"lead\"`")?;
        Ok(Self { lead, workers })
    }

    /// Fails if a role that has no file in the checkout at `root` is probably a misspelled standard role.
    ///
    /// A misspelled reviewer would otherwise get a file as a custom role, and start as a builder.
    pub fn ensure_no_misspelled_roles(&self, root: &Path) -> Result<()> {
        for (_, member) in self.iter_members() {
            let role_file = format!("{TEAM_DIRECTORY}/{}", member.get_role_file_path());
            if !root.join(&role_file).exists()
                && let Some(intended_role) = member.find_intended_role()
            {
                let message = format!("there is no role `{}`; did you mean `{intended_role}`?", member.role_name);
                let hint = format!("correct the team's config, or write {role_file} to define a custom role");
                return Err(Diagnostic::new(TEAM_ROLE_MISSPELLED, message).with_hint(hint).into());
            }
        }
        Ok(())
    }

    /// Iterates over the lead and then the workers.
    pub(super) fn iter_members(&self) -> impl Iterator<Item = &(Name, MemberConfig)> {
        std::iter::once(&self.lead).chain(&self.workers)
    }
}

#[cfg(test)]
mod stored_format_tests {
    use super::TeamSection;
    use crate::db::format_assertions::assert_json_keys_are_read;

    #[test]
    fn team_config_every_key_is_read() {
        assert_json_keys_are_read::<TeamSection>(r#"{"members": {"lead": {"role": "lead"}}}"#);
    }
}
