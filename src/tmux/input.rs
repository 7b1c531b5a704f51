//! Sends input to a pane.
//!
//! The check of the pane and the input are one tmux command, because pasting into a pane that has just died crashes the
//! server on tmux 3.2 and 3.3.

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::id::Nonce;
use crate::common::name::validated_string;
use crate::tmux::panes::PaneTarget;
use crate::tmux::{CommandChain, Tmux};

define_error_codes! {
    /// A text is not the name of a key in tmux.
    INVALID_KEY_NAME: Usage,
}

/// The log target of the input trace. The trace holds prompts, so only its own setting enables it, and no log level does.
pub const INPUT_TRACE_TARGET: &str = "input";

validated_string!(
    /// A key as tmux names it: `Escape`, `C-c`.
    Key,
    validate_key_name
);

fn validate_key_name(text: &str) -> Result<(), Diagnostic> {
    let is_valid = text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    if is_valid {
        Ok(())
    } else {
        Err(Diagnostic::new(INVALID_KEY_NAME, format!("`{text}` is not a key name such as `Escape` or `C-c`")))
    }
}

impl Tmux {
    /// Pastes `text`, and returns whether the pane accepted it, which does not prove that its program read it.
    ///
    /// `text` must have no control characters, which could end the paste early.
    pub fn paste_text(&self, target: &PaneTarget, text: &str) -> Result<bool> {
        let buffer = Nonce::generate_random();
        let mut chain = CommandChain::from_command(["load-buffer", "-b", buffer.as_str(), "-"]);
        let paste = format!("paste-buffer -p -r -d -b {buffer} -t {}", target.pane);
        let marker = add_guarded_command(&mut chain, target, &paste, &format!("delete-buffer -b {buffer}"));
        let is_accepted = self.build_command(&chain).with_stdin(text).capture_text()?.contains(marker.as_str());
        trace_input(target, is_accepted, format_args!("paste {text:?}"));
        Ok(is_accepted)
    }

    /// Sends one key, and returns whether the pane accepted it.
    pub fn press_key(&self, target: &PaneTarget, key: &Key) -> Result<bool> {
        let mut chain = CommandChain::default();
        let pane = &target.pane;
        let press = format!("set -p -t {pane} synchronize-panes off ; send-keys -t {pane} {key}");
        let marker = add_guarded_command(&mut chain, target, &press, "");
        let is_accepted = self.query_server(&chain)?.is_some_and(|output| output.contains(marker.as_str()));
        trace_input(target, is_accepted, format_args!("key {key}"));
        Ok(is_accepted)
    }

    /// Sends Enter, and returns whether the pane accepted it.
    pub fn press_enter(&self, target: &PaneTarget) -> Result<bool> {
        self.press_key(target, &Key("Enter".into()))
    }

    /// Exits copy mode, which discards the user's scroll position.
    pub fn exit_copy_mode(&self, target: &PaneTarget) -> Result<()> {
        let pane = target.pane.as_str();
        self.query_server(&CommandChain::from_command([
            "if",
            "-F",
            "-t",
            pane,
            &target.format_token_condition(),
            &format!("copy-mode -q -t {pane}"),
        ]))
        .map(drop)
    }
}

/// Appends `action`, to run only if the pane can accept input. It returns the marker that tmux prints if the action
/// ran.
fn add_guarded_command(chain: &mut CommandChain, target: &PaneTarget, action: &str, fallback_action: &str) -> Nonce {
    let marker = Nonce::generate_random();
    let condition = format!(
        "#{{&&:{},#{{==:#{{pane_dead}}#{{pane_in_mode}}#{{pane_input_off}},000}}}}",
        target.format_token_condition()
    );
    chain.add_command([
        "if",
        "-F",
        "-t",
        target.pane.as_str(),
        &condition,
        &format!("{action} ; display -p {marker}"),
        fallback_action,
    ]);
    marker
}

fn trace_input(target: &PaneTarget, is_accepted: bool, input: std::fmt::Arguments) {
    log::trace!(target: INPUT_TRACE_TARGET, "{} {} {input}", target.pane, if is_accepted { "SENT" } else { "REFUSED" });
}
