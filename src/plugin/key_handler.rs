//! The entry points of the processes that tmux starts for a key binding and for its popup.

use crate::common::error::Result;
use crate::context::app::AppContext;
use crate::plugin::immediate::perform_immediate_action;
use crate::plugin::origin::{KeyPress, Origin, find_plugin_server};
use crate::plugin::popup::perform_popup_action;
use crate::plugin::terminal::wait_for_key;
use crate::tmux::Tmux;
use crate::{process, ui};

/// Performs the action of `key_press` or opens its popup, and shows any result or error in the status line.
///
/// It prints nothing, and succeeds even if the action fails: tmux would show output or an exit status over the user's
/// pane, in a mode that intercepts keys.
pub fn handle_key_press(key_press: &KeyPress) -> Result<()> {
    let Some(tmux) = find_plugin_server()? else { return Ok(()) };
    match dispatch_action(&tmux, key_press) {
        Ok(None) => Ok(()),
        Ok(Some(message)) => tmux.display_message(&key_press.client, &format!("inspan: {message}")),
        Err(error) => tmux.display_message(&key_press.client, &format!("inspan: error: {error:#}")),
    }
}

/// Performs the action of `key_press` inside its popup. After an error, the popup stays open until a key is pressed.
pub fn run_popup(key_press: &KeyPress) -> Result<()> {
    let result = AppContext::from_environment()
        .and_then(|app| perform_popup_action(&app, &Origin::from_key_press(&app, key_press)?, key_press.action));
    if let Err(error) = result {
        ui::print_error(&error);
        wait_for_key()?;
    }
    Ok(())
}

/// Returns the message for the status line, if there is one.
fn dispatch_action(tmux: &Tmux, key_press: &KeyPress) -> Result<Option<String>> {
    let KeyPress { action, pane, client } = key_press;
    if !action.needs_popup() {
        let app = AppContext::from_environment()?;
        return perform_immediate_action(&app, &Origin::from_key_press(&app, key_press)?, *action);
    }
    let popup_argv = [
        process::get_current_executable()?.into(),
        "plugin".into(),
        "popup".into(),
        action.to_string().into(),
        pane.as_str().into(),
        client.into(),
    ];
    tmux.display_popup(client, &popup_argv)?;
    Ok(None)
}
