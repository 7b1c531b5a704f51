//! Converts between paths and the NUL-separated bytes of git's `-z` option.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// Returns the non-empty fields of `-z` output.
pub fn split_nul_fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

/// Converts the bytes of a path, which need not be UTF-8.
pub fn decode_path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// Parses `-z` output that consists of paths.
pub fn parse_nul_paths(output: &[u8]) -> Vec<PathBuf> {
    split_nul_fields(output).map(decode_path).collect()
}

/// Encodes `paths` as `-z` input.
pub fn join_nul_paths<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| path.as_os_str().as_bytes().iter().copied().chain([0])).collect()
}
