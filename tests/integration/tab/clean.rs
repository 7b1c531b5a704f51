//! `tab clean`.

use crate::support::*;

#[test]
fn clean_with_foreign_exited_panes_closes_only_own() {
    let mut env = TestEnvironment::new();
    env.create_idle_agent("ended", "hooked", "");
    env.create_idle_agent("alive", "hooked", "");
    env.run_inspan("agent send ended 'EXIT: 0'");
    env.wait_for_state("ended", "exited");
    env.run_tmux(
        "new-session -d -s mine sleep 600 \\; set -p -t =mine: remain-on-exit on \\; respawn-pane -k -t =mine: true",
    );
    env.variables.insert("XDG_STATE_HOME".into(), env.home.join("other-state").display().to_string());
    env.run_successfully("agent start main --agent hooked --name foreign");
    env.run_inspan("agent send foreign 'EXIT: 0'");
    env.wait_for_state("foreign", "exited");
    env.variables.remove("XDG_STATE_HOME");

    env.run_successfully("tab clean --dry-run").assert_stderr_contains("Would close `ended`");
    assert_eq!(env.run_tmux("list-panes -a").lines().count(), 4);
    assert_eq!(env.run_json("tab clean").as_array().unwrap().len(), 1);
    assert_eq!(env.run_tmux("list-panes -a -F '#{@inspan_name}.'"), ".\nalive.\nforeign.");
}
