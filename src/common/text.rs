//! Decodes text from users' files, and formats text for terminals and messages.

use std::borrow::Cow;
use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::common::error::{Context, Diagnostic, Error, Result, define_error_codes};

define_error_codes! {
    /// A file or a text exceeds its size limit.
    INPUT_TOO_LARGE: Failed,
    /// A file or a text is neither UTF-8 nor marked with a byte order mark.
    INVALID_TEXT_ENCODING: Failed,
}

/// The number of paths that a message lists before it gives only a count.
pub const MAX_LISTED_PATHS: usize = 20;

/// Reads at most `max_bytes` of text. A byte order mark selects the encoding, and CRLF becomes LF.
///
/// `source_name` identifies the source in error messages.
pub fn read_text(source: impl Read, source_name: &str, max_bytes: usize) -> Result<String> {
    let mut bytes = Vec::new();
    source.take(max_bytes as u64 + 1).read_to_end(&mut bytes).with_context(|| format!("cannot read {source_name}"))?;
    if bytes.len() > max_bytes {
        return Err(build_size_limit_error(source_name, max_bytes));
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed || text.contains('\0') {
        return Err(Diagnostic::new(INVALID_TEXT_ENCODING, format!("{source_name} is not UTF-8 text"))
            .with_hint("save it as UTF-8")
            .into());
    }
    Ok(text.replace("\r\n", "\n"))
}

/// Reads the file at `path` with [`read_text`].
pub fn read_text_file(path: &Path, max_bytes: usize) -> Result<String> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let source_name = path.display().to_string();
    if file.metadata()?.len() > max_bytes as u64 {
        Err(build_size_limit_error(&source_name, max_bytes))
    } else {
        read_text(file, &source_name, max_bytes)
    }
}

fn build_size_limit_error(source_name: &str, max_bytes: usize) -> Error {
    Diagnostic::new(
        INPUT_TOO_LARGE,
        format!("{source_name} is larger than the limit of {}", format_byte_size(max_bytes as u64)),
    )
    .into()
}

/// Removes control characters other than tab and newline, so that `text` cannot control a terminal.
pub fn strip_control_characters(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() && c != '\n' && c != '\t';
    if text.contains(is_unsafe) { text.replace(is_unsafe, "").into() } else { text.into() }
}

/// Returns the start of `text` as one line of at most `width` characters.
pub fn format_excerpt(text: &str, width: usize) -> String {
    let mut chars = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut line: String = chars.by_ref().take(width).collect();
    if chars.next().is_some() {
        line.pop();
        line.push('…');
    }
    strip_control_characters(&line).into_owned()
}

/// Formats a count with its noun: `1 commit`, `2 commits`.
pub fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Joins the first `max_count` items with commas, followed by the number of omitted items.
pub fn format_list(items: &[impl Display], max_count: usize) -> String {
    let listed = items.iter().take(max_count).map(ToString::to_string).collect::<Vec<_>>().join(", ");
    match items.len().saturating_sub(max_count) {
        0 => listed,
        omitted_count => format!("{listed} and {omitted_count} more"),
    }
}

/// Formats a size in binary units, such as `1.50 MiB`.
pub fn format_byte_size(bytes: u64) -> String {
    indicatif::BinaryBytes(bytes).to_string().replace(".00", "")
}

/// Returns the candidate of which `input` is most likely a misspelling.
pub fn find_closest_match<'a>(input: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let input = input.to_lowercase();
    let similarity = |candidate: &str| strsim::jaro_winkler(&input, &candidate.to_lowercase());
    let edit_distance = |candidate: &str| strsim::levenshtein(&input, &candidate.to_lowercase());
    let similar_candidates = candidates.into_iter().filter(|candidate| similarity(candidate) > 0.85);
    similar_candidates
        .max_by(|a, b| similarity(a).total_cmp(&similarity(b)).then_with(|| edit_distance(b).cmp(&edit_distance(a))))
}

/// Quotes `word` as one argument of a POSIX shell command.
pub fn quote_shell_word(word: &str) -> String {
    shlex::try_quote(&word.replace('\0', "")).map(Cow::into_owned).unwrap_or_default()
}

/// Quotes `path` as one argument of a POSIX shell command.
pub fn quote_shell_path(path: &Path) -> String {
    quote_shell_word(&path.to_string_lossy())
}

/// Serializes a path lossily, because JSON cannot represent a path that is not UTF-8.
pub fn serialize_path<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

/// Joins at most [`MAX_LISTED_PATHS`] paths for a message.
pub fn format_path_list(paths: &[PathBuf]) -> String {
    format_list(&paths.iter().map(|path| path.display()).collect::<Vec<_>>(), MAX_LISTED_PATHS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn read_text_bom_and_crlf_are_normalized() {
        let utf16: Vec<u8> = "\u{feff}é\r\nb".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for encoded in ["é\nb".as_bytes(), "\u{feff}é\r\nb".as_bytes(), &utf16] {
            assert_eq!(read_text(encoded, "it", 100).unwrap(), "é\nb");
        }
    }

    #[test]
    fn read_text_latin1_is_rejected() {
        assert_eq!(read_text(&b"caf\xe9"[..], "it", 100).unwrap_err().to_string(), "it is not UTF-8 text");
    }

    #[test]
    fn read_text_infinite_input_fails_at_limit() {
        let error = read_text(std::io::repeat(b'x'), "it", 1024).unwrap_err();
        assert_eq!(error.to_string(), "it is larger than the limit of 1 KiB");
    }

    #[test]
    fn format_excerpt_multiline_text_returns_one_printable_line() {
        assert_eq!(format_excerpt(" a\n b\x1b[2J ", 20), "a b[2J");
        assert_eq!(format_excerpt("abcdef", 4), "abc…");
    }
}
