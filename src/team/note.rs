//! Appends to the notes file of the team's knowledge base.

use serde::{Deserialize, Serialize};

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::text::format_excerpt;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::context::events;
use crate::context::lock_key::LockKey;
use crate::project::Project;
use crate::team::files::{TEAM_DIRECTORY, append_to_team_file, require_team_directory};

define_error_codes! {
    /// A team note exceeds the length limit.
    TEAM_NOTE_TOO_LONG: Usage,
    /// A team note has no visible character.
    TEAM_NOTE_EMPTY: Usage,
}

/// The maximum length of a note, in characters.
const MAX_NOTE_LENGTH: usize = 8000;

/// A note that was appended.
#[derive(Serialize, Deserialize)]
pub struct TeamNote {
    #[serde(rename = "at")]
    pub created_at: Time,
    #[serde(rename = "from")]
    pub author: Name,
    /// The note, joined into one line.
    pub text: String,
    /// The notes file, relative to the primary checkout.
    pub path: String,
}

/// Appends `text` to the notes file as one line, with the current time and `author`.
pub fn append_note(app: &AppContext, project: &Project, author: &Name, text: &str) -> Result<TeamNote> {
    let length = text.chars().count();
    if length > MAX_NOTE_LENGTH {
        let message = format!("the note has {length} characters, and the limit is {MAX_NOTE_LENGTH}");
        return Err(Diagnostic::new(TEAM_NOTE_TOO_LONG, message).into());
    }
    let text = format_excerpt(text, MAX_NOTE_LENGTH);
    if text.trim().is_empty() {
        return Err(Diagnostic::new(TEAM_NOTE_EMPTY, "the note is empty").into());
    }
    require_team_directory(project)?;
    let created_at = Time::now();
    let path = format!("{TEAM_DIRECTORY}/brain/notes.md");
    let _notes_lock = LockKey::TeamNotes(&project.id).acquire_lock(app)?;
    append_to_team_file(&project.root, &path, &format!("- {:.0} {author}: {text}\n", created_at.to_timestamp()))?;
    events::record_event(app, &project.id, "team.noted", author.as_str(), &text);
    Ok(TeamNote { created_at, author: author.clone(), text, path })
}
