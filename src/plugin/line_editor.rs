//! A minimal line editor for tmux popups.

use std::io::stderr;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use crossterm::style::Print;
use crossterm::terminal::{Clear, ClearType};
use crossterm::{cursor, event, execute};

use crate::common::error::Result;
use crate::common::text::strip_control_characters;
use crate::plugin::terminal::{RawModeGuard, is_cancel_key};

/// Reads the answer to `question`. Returns `None` if the user cancels.
///
/// Pasted text can have several lines, and never submits the answer.
pub fn read_line(question: &str) -> Result<Option<String>> {
    let _raw_mode = RawModeGuard::enable_raw_mode()?;
    let mut line = String::new();
    loop {
        let screen_text = strip_control_characters(&format!("{question}: {line}")).replace('\n', "\r\n");
        execute!(stderr(), Clear(ClearType::All), cursor::MoveTo(0, 0), Print(screen_text))?;
        match event::read()? {
            Event::Key(key) if is_cancel_key(&key) => return Ok(None),
            Event::Key(key) if key.code == KeyCode::Enter => break,
            Event::Key(key) => apply_key(&mut line, &key),
            Event::Paste(text) => line += &text.replace("\r\n", "\n").replace('\r', "\n"),
            _ => {}
        }
    }
    execute!(stderr(), Print("\r\n"))?;
    Ok(Some(line))
}

fn apply_key(line: &mut String, key: &KeyEvent) {
    match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
        (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => {
            line.pop();
        }
        (KeyCode::Char('u'), true) => line.clear(),
        (KeyCode::Char('w'), true) => {
            let last_word_index = line.trim_end().trim_end_matches(|character: char| !character.is_whitespace()).len();
            line.truncate(last_word_index);
        }
        (KeyCode::Char(character), false) => line.push(character),
        _ => {}
    }
}
