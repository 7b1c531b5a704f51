//! Card ids: `PREFIX-N`, with a counter for each prefix. An imported card keeps the id from its file.

use std::fmt;
use std::str::FromStr;

use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::sql::text_column;
use crate::common::text::format_excerpt;
use crate::db::ProjectDb;

define_error_codes! {
    /// A card id is malformed.
    INVALID_CARD_ID: Usage,
}

const MAX_CARD_ID_LENGTH: usize = 40;
const MAX_PREFIX_LENGTH: usize = 5;
const UNOWNED_PREFIX: &str = "CARD";

/// Identifies a card within its project. Parsing converts it to upper case.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct CardId(String);
text_column!(CardId);

impl FromStr for CardId {
    type Err = Diagnostic;
    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let text = text.trim();
        let is_valid = text.len() <= MAX_CARD_ID_LENGTH
            && text.starts_with(|character: char| character.is_ascii_alphanumeric())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        if !is_valid {
            let message = format!("`{}` is not a card id such as CARD-12", format_excerpt(text, MAX_CARD_ID_LENGTH));
            return Err(Diagnostic::new(INVALID_CARD_ID, message));
        }
        Ok(Self(text.to_ascii_uppercase()))
    }
}

impl TryFrom<String> for CardId {
    type Error = Diagnostic;
    fn try_from(text: String) -> Result<Self, Diagnostic> {
        text.parse()
    }
}

impl fmt::Display for CardId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

impl CardId {
    /// Creates the id of a card that is not stored yet.
    pub fn create_placeholder() -> Self {
        Self("NEW".into())
    }

    /// Returns the id's text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Allocates the next unused id with the prefix of `owner`.
    pub(super) fn allocate_next(db: &ProjectDb, owner: Option<&Name>) -> Result<Self> {
        let prefix = derive_prefix(owner);
        let sql = "INSERT INTO card_counters VALUES (?, 1) ON CONFLICT DO UPDATE SET last = last + 1 RETURNING last";
        loop {
            let number: i64 = db
                .query_optional_row(sql, [&prefix], |row| row.get(0))?
                .with_context(|| format!("the card counter for prefix `{prefix}` returned no row"))?;
            let id = Self(format!("{prefix}-{number}"));
            if !id.is_in_use(db)? {
                return Ok(id);
            }
        }
    }

    /// Returns whether a card has this id, including a cleared card.
    pub(super) fn is_in_use(&self, db: &ProjectDb) -> Result<bool> {
        Ok(db.query_optional_row("SELECT 1 FROM cards WHERE id = ?", [self], |_| Ok(()))?.is_some())
    }

    /// Advances the counter of this id's prefix, so that an imported id is never allocated.
    pub(super) fn reserve_number(&self, db: &ProjectDb) -> Result<()> {
        if let Some((prefix, number)) = self.0.rsplit_once('-')
            && let Ok(number) = number.parse::<u32>()
        {
            let sql = "INSERT INTO card_counters VALUES (?1, ?2) ON CONFLICT DO UPDATE SET last = max(last, ?2)";
            db.execute_statement(sql, params![prefix, number])?;
        }
        Ok(())
    }
}

/// Returns the initials of a name of several words, or else the start of its only word, in upper case.
fn derive_prefix(owner: Option<&Name>) -> String {
    let name = owner.map_or(UNOWNED_PREFIX, Name::as_str);
    let words: Vec<&str> = name.split(['-', '_', '.']).filter(|word| !word.is_empty()).collect();
    let letters: String = match words[..] {
        [word] => word.into(),
        _ => words.iter().filter_map(|word| word.chars().next()).collect(),
    };
    letters.chars().take(MAX_PREFIX_LENGTH).collect::<String>().to_ascii_uppercase()
}

#[cfg(test)]
mod tests {
    use super::derive_prefix;

    #[test]
    fn derive_prefix_with_owner_returns_initials_or_first_letters() {
        let prefixes = ["my-project", "builder", "api_v2.x"].map(|name| derive_prefix(Some(&name.parse().unwrap())));
        assert_eq!(prefixes, ["MP", "BUILD", "AVX"]);
    }
}
