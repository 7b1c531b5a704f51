//! The options that `board add` and `board edit` share, and the parsers of their values.

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use strum::VariantArray;

use crate::board::limits::MAX_DESCRIPTION_BYTES;
use crate::board::patch::{CardPatch, FieldUpdate};
use crate::board::{CardId, CardType, OwnerType};
use crate::cli::text_argument::read_text_argument;
use crate::common::error::Result;
use crate::common::name::Name;

#[derive(clap::Args)]
pub struct CardFieldArgs {
    /// The kind of work, which decides the gates; a new card is code
    #[arg(long = "type", value_name = "TYPE", value_parser = build_card_type_parser(), ignore_case = true)]
    kind: Option<CardType>,
    /// The description; `-` reads stdin
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    desc: Option<String>,
    /// Read the description from a file
    #[arg(long, value_name = "FILE", conflicts_with = "desc")]
    desc_file: Option<PathBuf>,
    /// An agent's name, or `human`
    #[arg(short, long, value_name = "NAME")]
    owner: Option<Name>,
    /// Give it no owner
    #[arg(long, conflicts_with = "owner")]
    unowned: bool,
    /// `human` keeps automation away from a card whose owner is a named user
    #[arg(long, value_name = "KIND", value_parser = build_owner_type_parser(), ignore_case = true)]
    owner_type: Option<OwnerType>,
    /// The only one who may move it to done or verified
    #[arg(short, long, value_name = "NAME")]
    reviewer: Option<Name>,
    /// Add cards that it waits for
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    depends_on: Vec<CardId>,
    /// Add tags; `needs:you` calls for the user
    #[arg(short, long, value_delimiter = ',')]
    tag: Vec<String>,
    /// From 0, the first, to 9; without one, that of a tag such as p1, or else 2
    #[arg(short, long, value_name = "N")]
    priority: Option<u8>,
    /// Where its work is, if not in its owner's workspace
    #[arg(short, long, value_name = "NAME")]
    pub workspace: Option<String>,
}

impl CardFieldArgs {
    /// Reads the description and builds the patch. A request carries `workspace` separately, as a selector.
    ///
    /// `validate_target` runs before stdin is read.
    pub fn into_patch<T>(self, validate_target: impl FnOnce() -> Result<T>) -> Result<CardPatch> {
        Ok(CardPatch {
            kind: self.kind,
            description: read_text_argument(
                self.desc.as_deref(),
                self.desc_file.as_deref(),
                MAX_DESCRIPTION_BYTES,
                validate_target,
            )?,
            owner: build_field_update(self.owner, self.unowned),
            owner_type: self.owner_type,
            reviewer: self.reviewer.map_or(FieldUpdate::Keep, FieldUpdate::Set),
            priority: self.priority,
            added_tags: self.tag,
            added_dependencies: self.depends_on,
            ..CardPatch::default()
        })
    }
}

/// Combines an option that sets a field with the flag that clears it.
pub fn build_field_update<T>(value: Option<T>, should_clear: bool) -> FieldUpdate<T> {
    match value {
        Some(value) => FieldUpdate::Set(value),
        None if should_clear => FieldUpdate::Clear,
        None => FieldUpdate::Keep,
    }
}

/// Builds the parser of `--type`, which lists the card types in help and completions.
pub fn build_card_type_parser() -> impl TypedValueParser<Value = CardType> {
    PossibleValuesParser::new(CardType::VARIANTS.iter().map(<&str>::from))
        .try_map(|text| text.to_lowercase().parse::<CardType>())
}

fn build_owner_type_parser() -> impl TypedValueParser<Value = OwnerType> {
    let values = [PossibleValue::new("agent"), PossibleValue::new("human").help("Automation leaves the card alone")];
    PossibleValuesParser::new(values).try_map(|text| text.to_lowercase().parse::<OwnerType>())
}
