//! Lists the clients of a server, and shows panes, messages and popups on them.

use crate::common::error::Result;
use crate::common::id::Nonce;
use crate::common::text::format_excerpt;
use crate::process::Environment;
use crate::tmux::{CommandChain, SessionId, Tmux};

/// A terminal that is attached to a server.
pub struct Client {
    /// The path of its terminal, if it has one.
    pub name: String,
    pub session: SessionId,
    pub previous_session_name: String,
}

impl Tmux {
    /// Returns the attached clients.
    pub fn list_clients(&self) -> Result<Vec<Client>> {
        let marker = Nonce::generate_random();
        let row_format = format!("{marker}#{{session_id}}:#{{client_last_session}}:#{{client_name}}"); // no session name has a colon
        let listing = self.query_server(&CommandChain::from_command(["list-clients", "-F", &row_format]))?;
        let parse_client = |line: &str| {
            let mut fields = line.strip_prefix(marker.as_str())?.splitn(3, ':');
            let session = fields.next()?.parse().ok()?;
            let previous_session_name = fields.next()?.into();
            Some(Client { session, previous_session_name, name: fields.next()?.into() })
        };
        Ok(listing.unwrap_or_default().lines().filter_map(parse_client).collect())
    }

    /// Switches `client` to `target`, which is a pane id or a session id.
    pub fn switch_client(&self, client: &str, target: &str) -> Result<()> {
        self.run_chain(&CommandChain::from_command(["switch-client", "-c", client, "-t", target])).map(drop)
    }

    /// Shows one line in the status line of `client` for four seconds.
    pub fn display_message(&self, client: &str, text: &str) -> Result<()> {
        // The text is expanded as a format and then drawn with styles, in ways that differ between versions.
        let escaped_text = format_excerpt(text, 300).replace('#', "＃").replace('%', "%%");
        // Before 3.3, display-message takes no client: it uses the one that was active last.
        let show = |client_option: &[&str]| {
            self.run_chain(&CommandChain::from_command(
                ["display-message", "-d", "4000"].iter().chain(client_option).chain(&["--", &escaped_text]),
            ))
        };
        show(&["-c", client]).or_else(|_| show(&[])).map(drop)
    }

    /// Runs `command`, which has at least two words, in a popup, and returns when the popup closes.
    pub fn display_popup(&self, client: &str, command: &[std::ffi::OsString]) -> Result<()> {
        let options = ["display-popup", "-E", "-c", client, "-d", "/", "-w", "85%", "-h", "80%", "--"].map(Into::into);
        let output = self
            .build_command(&CommandChain::from_command(options.iter().chain(command)))
            .with_timeout(std::time::Duration::MAX)
            .capture_output()?;
        // Unless tmux printed an error, the exit status is that of the popup's command.
        if output.stderr.is_empty() { Ok(()) } else { output.require_success().map(drop) }
    }

    /// Shows `target`, a pane id or a session id, on the caller's terminal.
    ///
    /// Outside this server it attaches, and returns when the user detaches.
    pub fn switch_or_attach(&self, target: &str) -> Result<()> {
        // TMUX and TMUX_PANE tell tmux which client is the caller's.
        let mut environment: Environment = std::env::vars_os().collect();
        if self.is_enclosing_server() {
            return self
                .build_command_with_environment(
                    environment,
                    &CommandChain::from_command(["switch-client", "-t", target]),
                )
                .run_checked();
        }
        environment.remove(std::ffi::OsStr::new("TMUX"));
        let status = self
            .build_command_with_environment(environment, &CommandChain::from_command(["attach-session", "-t", target]))
            .run_interactively()?;
        if status.success() { Ok(()) } else { anyhow::bail!("tmux attach-session failed: {status}") }
    }
}
