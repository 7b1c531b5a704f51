//! A scrolling menu for tmux popups.
//!
//! tmux's own menus are not used: before 3.5 they ignore the mouse if a key opened them, and they are not displayed at
//! all if they are taller than the terminal.

use std::io::{Write, stderr};
use std::ops::ControlFlow;

use crossterm::event::{Event, KeyCode, MouseButton, MouseEvent, MouseEventKind};
use crossterm::style::{Attribute, Print, SetAttribute};
use crossterm::terminal::{Clear, ClearType};
use crossterm::{cursor, event, execute, queue, terminal};

use crate::common::error::Result;
use crate::common::text::strip_control_characters;
use crate::plugin::terminal::{RawModeGuard, is_cancel_key};

/// The number of rows above a menu's items.
const HEADER_ROWS: usize = 2;

/// One row of a menu.
pub struct MenuItem {
    /// Selects the item immediately. If no item has a key, typing filters the menu.
    pub key: Option<char>,
    pub text: String,
}

impl MenuItem {
    /// Creates an item without a key.
    pub fn from_text(text: impl Into<String>) -> Self {
        Self { key: None, text: text.into() }
    }
}

/// Shows a menu of `items`, and returns the index of the selected one, or `None` if the user cancels.
pub fn pick_item(title: &str, items: &[MenuItem]) -> Result<Option<usize>> {
    let _raw_mode = RawModeGuard::enable_raw_mode()?;
    let mut menu = Menu { title, items, has_keys: items.iter().any(|item| item.key.is_some()), ..Menu::default() };
    loop {
        let (_, row_count) = terminal::size()?;
        menu.update_layout(usize::from(row_count));
        menu.draw_frame()?;
        if let ControlFlow::Break(selection) = menu.handle_event(event::read()?) {
            execute!(stderr(), Clear(ClearType::All), cursor::MoveTo(0, 0))?;
            return Ok(selection);
        }
    }
}

/// `Break` closes the menu, with the index of the selected item.
type MenuOutcome = ControlFlow<Option<usize>>;

#[derive(Default)]
struct Menu<'a> {
    title: &'a str,
    items: &'a [MenuItem],
    has_keys: bool,
    filter: String,
    /// The indexes of the items that contain `filter`.
    matching_indexes: Vec<usize>,
    /// The position of the highlighted item in `matching_indexes`.
    cursor: usize,
    /// The position of the first visible item in `matching_indexes`.
    scroll_offset: usize,
    /// The number of items that fit in the terminal.
    page_size: usize,
}

impl Menu<'_> {
    /// Applies the filter, clamps the cursor to the matching items, and scrolls it into view.
    fn update_layout(&mut self, row_count: usize) {
        let filter = self.filter.to_lowercase();
        self.matching_indexes =
            (0..self.items.len()).filter(|&index| self.items[index].text.to_lowercase().contains(&filter)).collect();
        self.page_size = row_count.saturating_sub(HEADER_ROWS).max(1);
        self.cursor = self.cursor.min(self.matching_indexes.len().saturating_sub(1));
        self.scroll_offset = self.scroll_offset.clamp((self.cursor + 1).saturating_sub(self.page_size), self.cursor);
    }

    fn handle_event(&mut self, event: Event) -> MenuOutcome {
        match event {
            Event::Key(key) if is_cancel_key(&key) => ControlFlow::Break(None),
            Event::Key(key) => self.handle_key(key.code),
            Event::Mouse(mouse) => self.handle_mouse(mouse),
            _ => ControlFlow::Continue(()),
        }
    }

    fn handle_key(&mut self, code: KeyCode) -> MenuOutcome {
        match code {
            KeyCode::Enter if let Some(&index) = self.matching_indexes.get(self.cursor) => {
                return ControlFlow::Break(Some(index));
            }
            KeyCode::Up | KeyCode::BackTab => self.cursor = self.cursor.saturating_sub(1),
            KeyCode::Down | KeyCode::Tab => self.cursor += 1,
            KeyCode::PageUp => self.cursor = self.cursor.saturating_sub(self.page_size),
            KeyCode::PageDown => self.cursor += self.page_size,
            KeyCode::Backspace => {
                self.filter.pop();
            }
            KeyCode::Char(character) if !self.has_keys => self.filter.push(character),
            KeyCode::Char('q') => return ControlFlow::Break(None),
            KeyCode::Char(character)
                if let Some(index) = self.items.iter().position(|item| item.key == Some(character)) =>
            {
                return ControlFlow::Break(Some(index));
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn handle_mouse(&mut self, mouse: MouseEvent) -> MenuOutcome {
        let hovered_position = usize::from(mouse.row)
            .checked_sub(HEADER_ROWS)
            .map(|row| self.scroll_offset + row)
            .filter(|&position| position < self.matching_indexes.len());
        match (mouse.kind, hovered_position) {
            // Selecting on release keeps the release event from reaching the next screen.
            (MouseEventKind::Up(MouseButton::Left), Some(position)) => {
                return ControlFlow::Break(Some(self.matching_indexes[position]));
            }
            (MouseEventKind::Down(_) | MouseEventKind::Moved, Some(position)) => self.cursor = position,
            (MouseEventKind::ScrollUp, _) => self.cursor = self.cursor.saturating_sub(1),
            (MouseEventKind::ScrollDown, _) => self.cursor += 1,
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn format_header(&self) -> String {
        let prompt = if self.has_keys {
            "press a key, or click"
        } else if self.filter.is_empty() {
            "type to filter"
        } else {
            &self.filter
        };
        let match_count = self.matching_indexes.len();
        if match_count > self.page_size {
            format!("{}: {prompt}  ({} of {match_count})", self.title, self.cursor + 1)
        } else {
            format!("{}: {prompt}", self.title)
        }
    }

    fn draw_frame(&self) -> Result<()> {
        let mut frame = Vec::new();
        queue!(frame, cursor::Hide, terminal::DisableLineWrap, Clear(ClearType::All))?;
        write_row(&mut frame, 0, Attribute::Bold, &strip_control_characters(&self.format_header()))?;
        let visible_indexes = self.matching_indexes.iter().skip(self.scroll_offset).take(self.page_size);
        for (row, &index) in visible_indexes.enumerate() {
            let item = &self.items[index];
            let is_highlighted = self.scroll_offset + row == self.cursor;
            let (pointer, style) = if is_highlighted { ('>', Attribute::Reverse) } else { (' ', Attribute::Reset) };
            let key = item.key.map(|key| format!("{key}  ")).unwrap_or_default();
            let text = strip_control_characters(&item.text).replace('\n', " ");
            write_row(&mut frame, HEADER_ROWS + row, style, &format!("{pointer} {key}{text} "))?;
        }
        queue!(frame, terminal::EnableLineWrap)?;
        Ok(stderr().write_all(&frame)?)
    }
}

fn write_row(frame: &mut Vec<u8>, row: usize, style: Attribute, text: &str) -> std::io::Result<()> {
    queue!(frame, cursor::MoveTo(1, row as u16), SetAttribute(style), Print(text), SetAttribute(Attribute::Reset))
}
