//! Lists panes, and captures their screens.

use std::collections::HashMap;

use crate::common::error::Result;
use crate::common::id::{LaunchId, Nonce};
use crate::process::table;
use crate::tmux::output_format::PaneOutputFormat;
use crate::tmux::pane_state::{Pane, PaneCaptureMap, PaneExit};
use crate::tmux::{CommandChain, PaneId, Tmux};

/// The pane option that holds the launch id. Unlike a pane id, it is never reused.
pub const TOKEN_OPTION: &str = "@inspan_token";
/// The session option that holds the workspace id.
pub const SESSION_OPTION: &str = "@inspan_session";

/// tmux rejects a command line of more than 16 KB.
const MAX_COMMAND_BYTES: usize = 16_000;
const CAPTURE_BATCH_SIZE: usize = 100;
const MAX_EXIT_STATUS_RETRIES: usize = 5;

/// A pane that inspan launched.
#[derive(Clone, Debug)]
pub struct PaneTarget {
    pub pane: PaneId,
    pub token: LaunchId,
}

impl PaneTarget {
    /// Formats a tmux condition that is true only in this launch's pane.
    pub fn format_token_condition(&self) -> String {
        format!("#{{==:#{{{TOKEN_OPTION}}},{}}}", self.token)
    }
}

impl Tmux {
    /// Returns all panes. A pane is listed once for each session that has its window.
    pub fn list_panes(&self) -> Result<Vec<Pane>> {
        let output_format = PaneOutputFormat::with_random_separators();
        output_format.parse_panes(
            &self
                .query_server(&CommandChain::from_command([
                    "list-panes",
                    "-a",
                    "-F",
                    &output_format.build_row_format(),
                ]))?
                .unwrap_or_default(),
        )
    }

    /// Captures the targets that still exist, each atomically. It returns `None` if no server answers.
    pub fn capture_panes(&self, targets: &[PaneTarget]) -> Result<Option<PaneCaptureMap>> {
        Ok(self.run_and_capture_panes(CommandChain::default(), targets)?.map(|(_, captures)| captures))
    }

    /// Runs `initial_chain` and the captures in one call, and also returns the output of `initial_chain`.
    pub fn run_and_capture_panes(
        &self,
        initial_chain: CommandChain,
        targets: &[PaneTarget],
    ) -> Result<Option<(String, PaneCaptureMap)>> {
        let Some((initial_output, mut captures)) = self.capture_panes_once(initial_chain, targets)? else {
            return Ok(None);
        };
        // A pane is dead before tmux has collected its exit status, and tmux 3.3 can miss the SIGCHLD. The exit of
        // any other child makes it collect the status. Only a capture that starts after that is final.
        for _ in 0..MAX_EXIT_STATUS_RETRIES {
            let has_unknown_exit = |target: &&PaneTarget| {
                captures.get(&target.token).is_some_and(|capture| capture.pane.exit == Some(PaneExit::Signal(None)))
            };
            let dead_targets: Vec<PaneTarget> = targets.iter().filter(has_unknown_exit).cloned().collect();
            let Some(has_zombie) =
                dead_targets.iter().map(|target| table::is_pid_in_use(captures[&target.token].pane.pid)).max()
            else {
                break;
            };
            if has_zombie {
                self.query_server(&CommandChain::from_command(["run-shell", "true"]))?;
            }
            let Some((_, new_captures)) = self.capture_panes_once(CommandChain::default(), &dead_targets)? else {
                break;
            };
            captures.retain(|token, _| dead_targets.iter().all(|target| target.token != *token));
            captures.extend(new_captures);
            if !has_zombie {
                break;
            }
        }
        Ok(Some((initial_output, captures)))
    }

    fn capture_panes_once(
        &self,
        initial_chain: CommandChain,
        targets: &[PaneTarget],
    ) -> Result<Option<(String, PaneCaptureMap)>> {
        let output_format = PaneOutputFormat::with_random_separators();
        let mut chains = vec![initial_chain];
        for batch in targets.chunks(CAPTURE_BATCH_SIZE) {
            let mut chain = CommandChain::default();
            match batch {
                // With many panes on the server, describing them all would cost more than the capture.
                [target] => chain.add_command([
                    "list-panes",
                    "-a",
                    "-f",
                    &target.format_token_condition(),
                    "-F",
                    &output_format.build_row_format(),
                ]),
                _ => chain.add_command(["list-panes", "-a", "-F", &output_format.build_row_format()]),
            };
            for target @ PaneTarget { pane, token } in batch {
                let capture = format!("display -p {}S{token};capturep -pe -t {pane}", output_format.record_separator);
                chain.add_command(["if", "-F", "-t", pane.as_str(), &target.format_token_condition(), &capture]);
            }
            match chains.last_mut() {
                Some(last) if last.count_bytes() + chain.count_bytes() < MAX_COMMAND_BYTES => last.append_chain(chain),
                _ => chains.push(chain),
            }
        }
        let mut initial_output = String::new();
        let mut captures = HashMap::new();
        for chain in chains.iter().filter(|chain| !chain.is_empty()) {
            let Some(output) = self.query_server(chain)? else { return Ok(None) };
            initial_output.extend(output.split(output_format.record_separator.as_str()).next());
            captures.extend(output_format.parse_captures(&output)?);
        }
        Ok(Some((initial_output, captures)))
    }

    /// Returns the screen and the lines above it as plain text, with wrapped lines joined, or `None` if the pane no
    /// longer exists.
    pub fn capture_scrollback(&self, target: &PaneTarget, max_history_lines: Option<usize>) -> Result<Option<String>> {
        let marker = Nonce::generate_random();
        let pane = target.pane.as_str();
        let start = max_history_lines.map_or("-".into(), |lines| format!("-{lines}"));
        let capture = format!("display -p {marker};capturep -pJ -S {start} -t {pane}");
        let output = self
            .query_server(&CommandChain::from_command([
                "if",
                "-F",
                "-t",
                pane,
                &target.format_token_condition(),
                &capture,
            ]))?
            .unwrap_or_default();
        Ok(output.split_once(marker.as_str()).map(|(_, text)| {
            text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n").trim_matches('\n').to_owned()
        }))
    }
}
