//! The wording of the error messages.

use insta::assert_snapshot;

use crate::support::*;

#[test]
fn load_on_failure_prints_message_and_hint() {
    let env = TestEnvironment::new();
    assert_snapshot!(env.run_inspan("plugin load"), @r"
    error: no tmux server is running
    hint: add `run-shell 'inspan plugin load'` to tmux.conf, and it loads whenever tmux starts
    [exit 1]
    ");
    env.run_tmux("new-session -d sleep 600 \\; bind a send-prefix");
    assert_snapshot!(env.run_inspan("plugin load"), @r"
    error: prefix `a` is already bound, so inspan has no key
    hint: choose one with `set -g @inspan_key KEY` above the plugin's line in tmux.conf
    [exit 1]
    ");
}
