//! Streams JSON to stdout, so that a long list is never held as text and the reader can start at once.

use std::io::{BufWriter, IsTerminal, Write};

use serde::Serialize;

use crate::common::error::Result;
use crate::ui::stdout::write_stdout;

/// Half of a pipe's capacity, so that one chunk is serialized while the previous one is read.
const BUFFER_BYTES: usize = 32 << 10;

/// Prints `value` as JSON, indented if stdout is a terminal.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    write_json_values([value], std::io::stdout().is_terminal())
}

/// Prints each value as one line of JSON.
pub fn print_json_lines(values: &[impl Serialize]) -> Result<()> {
    write_json_values(values, false)
}

fn write_json_values(values: impl IntoIterator<Item = impl Serialize>, is_pretty: bool) -> Result<()> {
    let mut writer = BufWriter::with_capacity(BUFFER_BYTES, EscapingWriter);
    for value in values {
        match is_pretty {
            true => serde_json::to_writer_pretty(&mut writer, &value),
            false => serde_json::to_writer(&mut writer, &value),
        }?;
        writer.write_all(b"\n")?;
    }
    Ok(writer.flush()?)
}

/// Writes to stdout, and escapes DEL and the C1 control characters, which JSON allows but terminals interpret.
struct EscapingWriter;

impl Write for EscapingWriter {
    /// `chunk` holds whole characters: serde writes only those, and the buffer never splits a write.
    fn write(&mut self, chunk: &[u8]) -> std::io::Result<usize> {
        // With no early exit, this compiles to vector instructions.
        if !chunk.iter().fold(false, |is_found, &byte| is_found | (byte == 0x7f) | (byte == 0xc2)) {
            return write_stdout(chunk).map(|()| chunk.len());
        }
        let mut escaped = String::with_capacity(chunk.len());
        for c in String::from_utf8_lossy(chunk).chars() {
            match c {
                '\u{7f}'..='\u{9f}' => escaped += &format!("\\u{:04x}", c as u32),
                _ => escaped.push(c),
            }
        }
        write_stdout(escaped.as_bytes()).map(|()| chunk.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
