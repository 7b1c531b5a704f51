//! Validated names. A value of one of these types is safe in a path, a ref and a tmux command.

use crate::common::error::{Diagnostic, Result, define_error_codes};

define_error_codes! {
    /// A name has a character, a form or a length that is not allowed.
    INVALID_NAME: Usage,
    /// A branch name is not valid.
    INVALID_BRANCH_NAME: Usage,
}

/// Declares a string type whose every value has passed `$validate`, including values read from JSON or SQLite.
macro_rules! validated_string {
    ($(#[$doc:meta])* $name:ident, $validate:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            /// Returns the validated text.
#[allow(dead_code)] // not every type needs it
pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = $crate::common::error::Diagnostic;
            fn try_from(text: String) -> std::result::Result<Self, Self::Error> {
                $validate(text.as_str()).map(|()| Self(text))
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::common::error::Diagnostic;
            fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
                text.to_owned().try_into()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.write_str(&self.0)
            }
        }

        $crate::common::sql::text_column!($name);
    };
}
pub(crate) use validated_string;

validated_string!(
    /// The name of a project, workspace, agent, assistant or tab. The databases compare it case-insensitively.
    Name,
    validate_name
);

const MAX_NAME_LENGTH: usize = 100;
const MAX_BRANCH_NAME_LENGTH: usize = 240;
const GIT_RESERVED_NAMES: [&str; 5] = ["HEAD", "FETCH_HEAD", "ORIG_HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD"];

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-')
}

fn validate_name(text: &str) -> Result<(), Diagnostic> {
    let reason = if text.len() > MAX_NAME_LENGTH {
        return Err(Diagnostic::new(INVALID_NAME, format!("a name has at most {MAX_NAME_LENGTH} characters")));
    } else if !text.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        "it must start with a letter or digit"
    } else if !text.chars().all(is_name_char) {
        "it may hold only letters, digits, `.`, `_` and `-`"
    } else if text.contains("..") || text.ends_with('.') || text.ends_with(".lock") {
        "git does not allow `..`, or a final `.` or `.lock`"
    } else if GIT_RESERVED_NAMES.iter().any(|name| name.eq_ignore_ascii_case(text)) {
        "git reserves it"
    } else {
        return Ok(());
    };
    Err(Diagnostic::new(INVALID_NAME, format!("`{text}` is not a valid name: {reason}")))
}

impl Name {
    /// Derives a valid name from arbitrary `text`, such as a directory name or a branch name.
    pub fn from_text_lossy(text: &str) -> Self {
        let words: Vec<&str> = text.split(|c| !is_name_char(c)).filter(|word| !word.is_empty()).collect();
        let mut name = words.join("-").trim_matches(['.', '_', '-']).to_owned();
        name.truncate(MAX_NAME_LENGTH - 10); // reserves space for a numeric suffix
        [name.clone(), name.replace('.', "-")]
            .into_iter()
            .find_map(|candidate| candidate.try_into().ok())
            .unwrap_or_else(|| Self("unnamed".into()))
    }

    /// Returns the infinite sequence `name`, `name-2`, `name-3` and so on.
    pub fn iter_numbered_variants(&self) -> impl Iterator<Item = Self> + use<> {
        let stem = Self::from_text_lossy(&self.0);
        std::iter::once(self.clone()).chain((2..).map(move |number: u32| Self(format!("{stem}-{number}"))))
    }

    /// Returns whether the name equals `other`, ignoring ASCII case.
    pub fn matches_ignore_case(&self, other: &str) -> bool {
        self.0.eq_ignore_ascii_case(other)
    }
}

/// Validates a local branch's short name. It is stricter than git, so that no git command parses the name as an option
/// or as a revision expression.
pub fn validate_branch_name(text: &str) -> Result<(), Diagnostic> {
    let is_invalid_component =
        |component: &str| component.is_empty() || component.starts_with('.') || component.ends_with(".lock");
    let is_invalid = text.len() > MAX_BRANCH_NAME_LENGTH
        || matches!(text, "HEAD" | "@")
        || text.starts_with('-')
        || text.starts_with("refs/")
        || text.ends_with('.')
        || text.contains("..")
        || text.contains("@{")
        || text.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c))
        || text.split('/').any(is_invalid_component);
    if is_invalid {
        Err(Diagnostic::new(INVALID_BRANCH_NAME, format!("`{text}` is not a valid branch name")))
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_name_unsafe_in_ref_or_path_is_rejected() {
        for invalid_name in
            ["", ".", "..", "-x", "a/b", "a b", "a..b", "x.lock", "x.", "head", "a;b", "é", &"x".repeat(101)]
        {
            assert!(invalid_name.parse::<Name>().is_err(), "{invalid_name}");
        }
        for valid_name in ["a", "0", "v1.2", "Fix_it-2"] {
            assert!(valid_name.parse::<Name>().is_ok(), "{valid_name}");
        }
    }

    #[test]
    fn from_text_lossy_any_text_returns_valid_name() {
        assert_eq!(Name::from_text_lossy("feat/log in").as_str(), "feat-log-in");
        for text in ["", "..", "a..b", "x.lock", "HEAD", "日本", ".dotfiles", &"x.".repeat(200)] {
            for name in Name::from_text_lossy(text).iter_numbered_variants().take(3) {
                assert!(validate_name(name.as_str()).is_ok(), "{text} gave {name}");
            }
        }
    }
}
