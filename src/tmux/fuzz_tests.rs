//! Fuzzes the parsers of tmux's output, with mutations of what a real server prints.

use std::process::Command;

use proptest::prelude::*;

use crate::common::fuzzing::{build_fuzz_config, mutate_samples};
use crate::common::id::LaunchId;
use crate::tmux::activity::ActivityQuery;
use crate::tmux::output_format::PaneOutputFormat;
use crate::tmux::panes::TOKEN_OPTION;
use crate::tmux::{CommandChain, Tmux};

const PANE_COUNT: usize = 2;

/// A tmux server with a temporary socket and HOME, and [`PANE_COUNT`] panes that have a token. Dropping it kills it.
struct TestServer {
    tmux: Tmux,
    _home: tempfile::TempDir,
}

impl TestServer {
    fn start_with_panes() -> Self {
        let home = tempfile::tempdir_in("/tmp").unwrap(); // socket paths have a length limit
        let program = which::which("tmux").unwrap();
        let socket = home.path().join("socket");
        let mut command = Command::new(&program);
        command.env_clear().env("HOME", home.path()).env("SHELL", "/bin/sh");
        command.args(["-f", "/dev/null", "-S"]).arg(&socket).arg("start-server");
        for _ in 0..PANE_COUNT {
            command.args([";", "new-session", "-d", "read line"]);
            command.args([";", "set-option", "-p", TOKEN_OPTION, LaunchId::generate_random().as_str()]);
        }
        let server = Self { tmux: Tmux::from_socket(program, socket), _home: home };
        assert!(command.status().unwrap().success());
        server
    }
}

impl Drop for TestServer {
    fn drop(&mut self) {
        let _ = self.tmux.run_chain(&CommandChain::from_command(["kill-server"]));
    }
}

/// Returns the output of one chain that prints the activity, the description and a screen of each pane.
fn record_output() -> (String, ActivityQuery, PaneOutputFormat) {
    let format = PaneOutputFormat::with_random_separators();
    let screen_format = format!("{}S#{{{TOKEN_OPTION}}}\nscreen text", format.record_separator);
    let mut chain = CommandChain::default();
    let activity_query = ActivityQuery::add_to_chain(&mut chain);
    chain.add_command(["list-panes", "-a", "-F", &format.build_row_format()]);
    chain.add_command(["list-panes", "-a", "-F", &screen_format]);
    let output = TestServer::start_with_panes().tmux.run_chain(&chain).unwrap();
    (output, activity_query, format)
}

#[test]
fn parse_output_with_mutated_output_reports_no_additional_pane() {
    let (sample, activity_query, _) = record_output();
    assert_eq!(activity_query.parse_output(&sample).panes.len(), PANE_COUNT);
    proptest!(build_fuzz_config(1), |(output in mutate_samples(&[sample]))| {
        prop_assert!(activity_query.parse_output(&output).panes.len() <= PANE_COUNT);
    });
}

#[test]
fn parse_captures_with_mutated_output_assigns_no_screen_to_another_pane() {
    let (sample, _, format) = record_output();
    assert_eq!(format.parse_captures(&sample).unwrap().len(), PANE_COUNT);
    proptest!(build_fuzz_config(1), |(output in mutate_samples(&[sample]))| {
        for (token, capture) in format.parse_captures(&output).unwrap_or_default() {
            prop_assert_eq!(capture.pane.token, Some(token));
        }
    });
}
