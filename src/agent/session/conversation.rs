//! The identity of a conversation, as the assistant records it.

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::validated_string;
use crate::common::text::format_excerpt;

define_error_codes! {
    /// A conversation ID has an invalid length or contains an invalid character.
    CONVERSATION_ID_INVALID: Failed,
}

const MIN_ID_LENGTH: usize = 8;
const MAX_ID_LENGTH: usize = 100;

validated_string!(
    /// An assistant's ID for a conversation. It is safe to use as an argument and in a file name.
    ConversationId,
    validate_conversation_id
);

fn validate_conversation_id(text: &str) -> Result<(), Diagnostic> {
    let is_valid = (MIN_ID_LENGTH..=MAX_ID_LENGTH).contains(&text.len())
        && text.starts_with(|character: char| character.is_ascii_alphanumeric())
        && text.chars().all(|character| character.is_ascii_alphanumeric() || matches!(character, '-' | '_'));
    if is_valid {
        return Ok(());
    }
    let message = format!(
        "conversation ID `{}` is not valid: expected {MIN_ID_LENGTH} to {MAX_ID_LENGTH} letters, digits, `-` or `_`, \
         starting with a letter or a digit",
        format_excerpt(text, MAX_ID_LENGTH)
    );
    Err(Diagnostic::new(CONVERSATION_ID_INVALID, message))
}

impl ConversationId {
    /// Generates a random UUID.
    pub fn generate_random() -> Self {
        Self(uuid::Uuid::new_v4().to_string())
    }
}

/// A conversation, and the location of its transcript.
#[derive(Clone, Debug)]
pub struct Conversation {
    pub id: ConversationId,
    /// The path that a hook reported. It is untrusted, because an agent can write it.
    pub transcript_path: Option<String>,
}
