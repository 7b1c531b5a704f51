//! Parses the stored text of a card log entry into a [`LogEvent`].
//!
//! The text is a storage format: the approval of destructive cards and reviewers' verdicts are derived from it, also
//! for entries that earlier versions wrote. Every entry starts with text that inspan chose, so a title or a status
//! update cannot be mistaken for another kind of entry.

use crate::board::{CardStatus, NEEDS_YOU_TAG};

/// Starts the entry of a card that was added.
pub(super) const CREATED_PREFIX: &str = "created in ";
/// Starts the entry of a card that was imported.
pub(super) const IMPORTED_PREFIX: &str = "imported in ";
/// Starts the entry of a status update.
pub(super) const STATUS_UPDATE_PREFIX: &str = "update: ";
/// Ends the entry of an edit that changed the description.
pub(super) const DESCRIPTION_REWRITTEN_TEXT: &str = "description rewritten";

/// What a card log entry records.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LogEvent<'a> {
    /// The card was added or imported: `created in todo`.
    Created,
    /// The card was moved to this column, other than by a claim: `todo -> doing; gate acknowledged`.
    MovedTo(CardStatus),
    /// A field that a rule depends on was edited: `title: a -> b; description rewritten`.
    Edited(EditedFields),
    /// A status update with this text was added: `update: TEXT`.
    StatusUpdate(&'a str),
    /// Any other entry. No rule depends on it.
    Other,
}

/// The effects of an edit that the approval of destructive cards depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EditedFields {
    pub is_title_changed: bool,
    pub is_description_changed: bool,
    pub is_needs_you_tag_removed: bool,
}

impl<'a> LogEvent<'a> {
    /// Parses the text of an entry.
    pub fn from_text(text: &'a str) -> Self {
        if let Some(update) = text.strip_prefix(STATUS_UPDATE_PREFIX) {
            Self::StatusUpdate(update)
        } else if text.starts_with(CREATED_PREFIX) || text.starts_with(IMPORTED_PREFIX) {
            Self::Created
        } else if let Some(fields) = parse_edit(text) {
            Self::Edited(fields)
        } else if let Some(status) = parse_move_target(text) {
            Self::MovedTo(status)
        } else {
            Self::Other
        }
    }
}

/// Parses `FROM -> TO`, which may be followed by `; DETAILS`.
fn parse_move_target(text: &str) -> Option<CardStatus> {
    let (source, rest) = text.split_once(" -> ")?;
    source.parse::<CardStatus>().ok()?;
    rest.split(';').next()?.parse().ok()
}

/// Parses `FIELD: OLD -> NEW; ...`. The fields are in the order of `Card`, so the title is first and the description
/// is last.
fn parse_edit(text: &str) -> Option<EditedFields> {
    let starts_with_field = text.split_once(": ").is_some_and(|(field, _)| !field.contains(' '));
    if !starts_with_field && text != DESCRIPTION_REWRITTEN_TEXT {
        return None;
    }
    let fields = EditedFields {
        is_title_changed: text.starts_with("title: "),
        is_description_changed: text.ends_with(DESCRIPTION_REWRITTEN_TEXT),
        is_needs_you_tag_removed: is_needs_you_tag_removed(text),
    };
    (fields != EditedFields::default()).then_some(fields)
}

/// Returns whether `text` has `tags: [OLD] -> [NEW]`, and only `OLD` contains `needs:you`.
fn is_needs_you_tag_removed(text: &str) -> bool {
    let contains_tag = |tags: &str| tags.to_lowercase().contains(&format!("\"{NEEDS_YOU_TAG}\""));
    text.rsplit_once("tags: [")
        .and_then(|(_, change)| change.split_once("] -> ["))
        .is_some_and(|(old_tags, new_tags)| contains_tag(old_tags) && !contains_tag(new_tags))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn from_text_with_stored_sentence_returns_its_event() {
        let build_edit = |is_title_changed, is_description_changed, is_needs_you_tag_removed| {
            LogEvent::Edited(EditedFields { is_title_changed, is_description_changed, is_needs_you_tag_removed })
        };
        for (text, expected) in [
            ("created in doing, with no gate; owner: api", LogEvent::Created),
            ("imported in todo, with no gate", LogEvent::Created),
            ("todo -> doing; owner: api; gate acknowledged", LogEvent::MovedTo(CardStatus::Doing)),
            ("review -> staging", LogEvent::MovedTo("staging".parse().unwrap())),
            ("update: half", LogEvent::StatusUpdate("half")),
            ("title: a -> b", build_edit(true, false, false)),
            ("description rewritten", build_edit(false, true, false)),
            ("type: code -> chore; description rewritten", build_edit(false, true, false)),
            (r#"tags: ["Needs:You","ui"] -> ["ui"]"#, build_edit(false, false, true)),
            (r#"tags: [] -> ["needs:you"]"#, LogEvent::Other),
            ("claimed: todo -> doing, with no gate", LogEvent::Other),
            ("picked up by api: todo -> doing, with no gate", LogEvent::Other),
            ("archived", LogEvent::Other),
        ] {
            assert_eq!(LogEvent::from_text(text), expected, "{text}");
        }
    }

    #[test]
    fn from_text_with_sentence_inside_status_update_returns_status_update() {
        for update in ["doing -> done", "description rewritten", r#"tags: ["needs:you"] -> []"#] {
            assert_eq!(LogEvent::from_text(&format!("update: {update}")), LogEvent::StatusUpdate(update));
        }
    }
}
