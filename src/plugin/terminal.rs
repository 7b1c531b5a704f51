//! Raw keyboard and mouse input on a popup's terminal.

use std::io::stderr;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseEvent, MouseEventKind};
use crossterm::style::{Attribute, Print, SetAttribute};
use crossterm::{cursor, event, execute, terminal};

use crate::common::error::Result;

/// Keeps the terminal in raw mode, with mouse and paste events enabled, until it is dropped.
pub struct RawModeGuard;

impl RawModeGuard {
    /// Switches the terminal to raw mode.
    pub fn enable_raw_mode() -> Result<Self> {
        terminal::enable_raw_mode()?;
        execute!(stderr(), event::EnableMouseCapture, event::EnableBracketedPaste)?;
        Ok(Self)
    }
}

impl Drop for RawModeGuard {
    fn drop(&mut self) {
        let _ = execute!(stderr(), event::DisableBracketedPaste, event::DisableMouseCapture, cursor::Show);
        let _ = terminal::disable_raw_mode();
    }
}

/// Returns whether `key` is Escape, Ctrl-C, Ctrl-D or Ctrl-G.
pub fn is_cancel_key(key: &KeyEvent) -> bool {
    let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
    key.code == KeyCode::Esc || (has_control && matches!(key.code, KeyCode::Char('c' | 'd' | 'g')))
}

/// Blocks until a key press or a click, which keeps the popup open while the user reads it.
pub fn wait_for_key() -> Result<()> {
    let _raw_mode = RawModeGuard::enable_raw_mode()?;
    let prompt = "\r\nPress any key, or click, to close.";
    execute!(stderr(), SetAttribute(Attribute::Dim), Print(prompt), SetAttribute(Attribute::Reset))?;
    loop {
        if let Event::Key(_) | Event::Mouse(MouseEvent { kind: MouseEventKind::Up(_), .. }) = event::read()? {
            return Ok(());
        }
    }
}
