//! A user's terminal: a shell in a pane of a second tmux server, which can attach to the test's own server.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use super::{TestEnvironment, WAIT_TIMEOUT, wait_until};

pub struct TestTerminal<'a> {
    environment: &'a TestEnvironment,
    socket_name: String,
}

impl<'a> TestTerminal<'a> {
    pub fn open_with_size(env: &'a TestEnvironment, columns: u16, rows: u16) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let terminal =
            Self { environment: env, socket_name: format!("terminal{}", COUNT.fetch_add(1, Ordering::Relaxed)) };
        let shell = "env -u TMUX -u TMUX_PANE TERM=xterm-256color 'PS1=ready$ ' sh";
        let directory = env.repo.display();
        terminal.run_tmux(&format!(
            "-f /dev/null start \\; set -g status off \\; new -d -x {columns} -y {rows} -c '{directory}' {shell}"
        ));
        terminal.run_tmux(&format!("resize-window -x {columns} -y {rows}")); // tmux 3.2 ignores the size above
        terminal.wait_for_text("ready$");
        terminal
    }

    pub fn run_tmux(&self, line: &str) -> String {
        self.environment.run_tmux(&format!("-L {} {line}", self.socket_name))
    }

    pub fn capture_screen(&self) -> String {
        // tmux 3.2 pads the rows.
        self.run_tmux("capture-pane -p -J").lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
    }

    /// Types a line and presses Enter.
    pub fn enter_line(&self, line: &str) {
        self.run_tmux(&format!("send-keys -l -- {} \\; send-keys Enter", shlex::try_quote(line).unwrap()));
    }

    /// `keys` are tmux's names for them, separated by spaces.
    pub fn press_keys(&self, keys: &str) {
        self.run_tmux(&format!("send-keys {keys}"));
    }

    /// Clicks on the first occurrence of `text`, by sending a terminal's mouse report.
    pub fn send_click(&self, text: &str) {
        self.wait_for_text(text);
        let screen = self.run_tmux("capture-pane -p");
        let (row, line) = screen.lines().enumerate().find(|(_, line)| line.contains(text)).unwrap();
        let button_and_position = format!("0;{};{}", line[..line.find(text).unwrap()].chars().count() + 1, row + 1);
        self.press_keys(&format!("-l '\x1b[<{button_and_position}M\x1b[<{button_and_position}m'"));
    }

    /// Returns the last row, which is the status line once a client is attached.
    pub fn get_status_line(&self) -> String {
        self.run_tmux("capture-pane -p").lines().last().unwrap_or_default().into()
    }

    /// Waits until the screen contains `text`, and returns the screen.
    #[track_caller]
    pub fn wait_for_text(&self, text: &str) -> String {
        let started_at = Instant::now();
        let mut screen = String::new();
        wait_until(text, || {
            screen = self.capture_screen();
            assert!(started_at.elapsed() < WAIT_TIMEOUT / 2, "the terminal never showed {text:?}:\n{screen}");
            screen.contains(text)
        });
        screen
    }

    /// Waits until a client of the test's server shows a session whose name starts with `prefix`.
    #[track_caller]
    pub fn wait_for_session(&self, prefix: &str) {
        wait_until(prefix, || {
            self.environment.try_run_tmux("list-clients -F '#{session_name}'").stdout.starts_with(prefix)
        });
    }
}
