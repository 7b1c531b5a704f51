//! The arguments that `mail send` and `mail reply` share.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use crate::cli::text_argument::{parse_text_argument, read_text_argument};
use crate::common::error::Result;
use crate::mail::MessageKind;
use crate::mail::send::MAX_BODY_BYTES;
use crate::service::mail::send::MessageContent;

#[derive(clap::Args)]
pub struct ContentArgs {
    /// The message, of at most 256 KiB; `-` reads stdin
    #[arg(required_unless_present = "file", allow_hyphen_values = true, value_parser = parse_text_argument)]
    text: Option<String>,
    /// Read the message from a file
    #[arg(short, long, conflicts_with = "text")]
    file: Option<PathBuf>,
    /// What the message is for
    #[arg(short, long, value_parser = build_kind_parser(), ignore_case = true, default_value_t)]
    kind: MessageKind,
    /// Mark it as urgent
    #[arg(short, long)]
    urgent: bool,
    /// The commit that the work starts from
    #[arg(long, value_name = "COMMIT")]
    base: Option<String>,
    /// The commit that holds the work
    #[arg(long, value_name = "COMMIT")]
    head: Option<String>,
}

impl ContentArgs {
    /// Reads the body from the argument, the file or stdin, and combines it with the other options.
    ///
    /// `validate_target` runs before stdin is read.
    pub fn read_content<T>(self, validate_target: impl FnOnce() -> Result<T>) -> Result<MessageContent> {
        let body = read_text_argument(self.text.as_deref(), self.file.as_deref(), MAX_BODY_BYTES, validate_target)?
            .unwrap_or_default();
        Ok(MessageContent { body, kind: self.kind, is_urgent: self.urgent, base: self.base, head: self.head })
    }
}

fn build_kind_parser() -> impl TypedValueParser<Value = MessageKind> {
    PossibleValuesParser::new(MessageKind::VARIANTS).try_map(|name| name.to_lowercase().parse::<MessageKind>())
}
