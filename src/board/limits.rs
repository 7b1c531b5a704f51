//! The limits on a card's fields. Lengths are in characters.

/// The maximum size of a description.
pub const MAX_DESCRIPTION_BYTES: usize = 256 << 10;
/// The maximum length of a title, and of a gate item.
pub const MAX_TITLE_LENGTH: usize = 1000;
/// The maximum number of tags on one card.
pub const MAX_TAG_COUNT: usize = 100;
/// The maximum length of a tag.
pub const MAX_TAG_LENGTH: usize = 100;
/// The largest priority value, which sorts last.
pub const LOWEST_PRIORITY: u8 = 9;
/// The length at which a status update is truncated.
pub const MAX_STATUS_UPDATE_LENGTH: usize = 8000;
/// The maximum size of a file to import.
pub const MAX_IMPORT_FILE_BYTES: usize = 256 << 20;
