//! The board's columns: seven standard statuses, and the custom ones that the user adds.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize, Serializer};

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::sql::text_column;
use crate::common::text::{find_closest_match, format_list};
use crate::db::ProjectDb;

define_error_codes! {
    /// The board has no column of the given name.
    COLUMN_NOT_FOUND: Usage,
    /// A standard column cannot be removed.
    COLUMN_IS_STANDARD: Refused,
    /// A column that contains cards cannot be removed.
    COLUMN_NOT_EMPTY: Refused,
}

/// The column that a card is in. The variants are in the board's order, from left to right.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub enum CardStatus {
    Backlog,
    #[default]
    Todo,
    Doing,
    Review,
    Custom(Name),
    Done,
    Verified,
    Discarded,
}
text_column!(CardStatus);

const STANDARD_STATUSES: [CardStatus; 7] = [
    CardStatus::Backlog,
    CardStatus::Todo,
    CardStatus::Doing,
    CardStatus::Review,
    CardStatus::Done,
    CardStatus::Verified,
    CardStatus::Discarded,
];

impl CardStatus {
    /// Returns the column's name.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Backlog => "backlog",
            Self::Todo => "todo",
            Self::Doing => "doing",
            Self::Review => "review",
            Self::Custom(name) => name.as_str(),
            Self::Done => "done",
            Self::Verified => "verified",
            Self::Discarded => "discarded",
        }
    }

    /// Returns whether a card in this column is closed, so that it does not block its dependents.
    pub fn is_terminal(&self) -> bool {
        self.is_finished() || *self == Self::Discarded
    }

    /// Returns whether this column means that the work was completed, which requires the reviewer's approval.
    pub fn is_finished(&self) -> bool {
        matches!(self, Self::Done | Self::Verified)
    }

    /// Returns whether an agent may create a card in this column. It reaches any other column through the gate.
    pub fn allows_creation_by_agent(&self) -> bool {
        matches!(self, Self::Backlog | Self::Todo | Self::Doing)
    }

    /// Returns whether this is not one of the standard columns.
    pub fn is_custom(&self) -> bool {
        matches!(self, Self::Custom(_))
    }
}

impl FromStr for CardStatus {
    type Err = Diagnostic;
    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let text = text.trim();
        match STANDARD_STATUSES.iter().find(|status| status.as_str().eq_ignore_ascii_case(text)) {
            Some(status) => Ok(status.clone()),
            None => text.to_lowercase().parse().map(Self::Custom),
        }
    }
}

impl TryFrom<String> for CardStatus {
    type Error = Diagnostic;
    fn try_from(text: String) -> Result<Self, Diagnostic> {
        text.parse()
    }
}

impl Serialize for CardStatus {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl fmt::Display for CardStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

/// Lists the standard and custom columns in the board's order.
pub fn list_columns(db: &ProjectDb) -> Result<Vec<CardStatus>> {
    let mut columns = db.query_rows("SELECT name FROM custom_columns", [], |row| row.get(0))?;
    columns.extend(STANDARD_STATUSES);
    columns.sort();
    Ok(columns)
}

/// Fails unless the board has the column `status`.
pub fn require_column(db: &ProjectDb, status: &CardStatus) -> Result<()> {
    if !status.is_custom() {
        return Ok(());
    }
    let columns = list_columns(db)?;
    if columns.contains(status) {
        return Ok(());
    }
    let message = format!("there is no column `{status}`; there are: {}", format_list(&columns, 30));
    let suggestion = find_closest_match(status.as_str(), columns.iter().map(CardStatus::as_str))
        .map(|closest| format!("did you mean `{closest}`? If not, "))
        .unwrap_or_default();
    let hint = format!("{suggestion}to create it, run `inspan board columns --add {status}`");
    Err(Diagnostic::new(COLUMN_NOT_FOUND, message).with_hint(hint).into())
}

/// Adds the column `status`, unless it exists.
pub fn add_column(db: &ProjectDb, status: &CardStatus) -> Result<()> {
    if status.is_custom() {
        db.execute_statement("INSERT INTO custom_columns VALUES (?) ON CONFLICT DO NOTHING", [status])?;
    }
    Ok(())
}

/// Removes an empty custom column and its gates.
pub fn remove_column(db: &ProjectDb, status: &CardStatus) -> Result<()> {
    db.run_transaction(|| {
        require_column(db, status)?;
        if !status.is_custom() {
            let message = format!("`{status}` is a standard column, and cannot be removed");
            return Err(Diagnostic::new(COLUMN_IS_STANDARD, message).into());
        }
        let card_ids: Vec<String> =
            db.query_rows("SELECT id FROM cards WHERE status = ?", [status], |row| row.get(0))?;
        if let Some(first_id) = card_ids.first() {
            let message = format!("column `{status}` still contains {}", format_list(&card_ids, 5));
            let hint = format!("move them, as with `inspan board todo {first_id}`");
            return Err(Diagnostic::new(COLUMN_NOT_EMPTY, message).with_hint(hint).into());
        }
        db.execute_statement("DELETE FROM gates WHERE status = ?", [status])?;
        db.execute_statement("DELETE FROM custom_columns WHERE name = ?", [status])?;
        Ok(())
    })
}
