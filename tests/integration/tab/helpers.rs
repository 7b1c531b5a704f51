//! Helpers for the tab tests, whose workspace is named `a`.

use serde_json::Value;

use crate::support::*;

/// Lists the names of the workspace's tabs. The current tab's name ends with `*`.
pub fn list_tab_names(env: &TestEnvironment) -> Vec<String> {
    let format_name = |tab: &Value| {
        let suffix = if tab["active"] == true { "*" } else { "" };
        format!("{}{suffix}", tab["name"].as_str().unwrap())
    };
    env.run_json("tab list a").as_array().unwrap().iter().map(format_name).collect()
}

/// Opens a tab named `server`, whose program prints the numbers 1 to 300 and sleeps. Returns the program's pid.
pub fn start_server(env: &TestEnvironment) -> String {
    env.run_successfully("tab new a --name server -- sh -c 'echo $$ > ~/pid; seq 300; exec sleep 600'");
    wait_for_line(env, "pid")
}

/// Opens a window named `name` in the workspace's session, as the user would with tmux.
pub fn open_user_window(env: &TestEnvironment, name: &str) {
    let session_name = env.run_successfully("workspace open a").stdout;
    env.run_tmux(&format!("new-window -d -t {}: -n '{name}' sleep 600", session_name.trim()));
}
