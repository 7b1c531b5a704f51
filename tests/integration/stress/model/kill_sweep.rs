//! Kills each command that moves a branch after every one of its child processes, under the model's invariants.

use super::repository::ConfigScope;
use super::runner::Model;
use super::steps::{Action, Event, Kill, Step};

const EDIT: &str = "echo # > #; echo # > lib/#";

/// Runs `event`, an edit in `a` and its submodule, `preparation` and `command`, with a later kill each time, until the
/// command is not killed. It must then succeed, whatever the kills have left.
fn kill_after_each_child_process(event: Event, preparation: &[&'static str], command: &'static str) {
    let mut model = Model::new(ConfigScope::Global);
    let build_action = |template, kill| Action { template, workspace: "a", kill };
    for call_number in 1.. {
        let actions = preparation.iter().map(|template| build_action(template, None));
        let actions = actions.chain([build_action(command, Some(Kill::AfterChildProcess(call_number)))]);
        for (index, action) in actions.enumerate() {
            let step = Step {
                event: if index == 0 { event } else { Event::Nothing },
                edit: (index == 0).then(|| build_action(EDIT, None)),
                creation_template: "workspace undo @",
                should_commit_edit: !command.starts_with("workspace commit"),
                commands: vec![action],
            };
            let verdict = model.run_step(&step);
            assert_eq!(verdict, Ok(()), "{}\nin {}", model.transcript, model.env.home.display());
        }
        if let Some(exit_code) = model.last_exit_code {
            assert_eq!(exit_code, 0, "{}\nin {}", model.transcript, model.env.home.display());
            return;
        }
    }
}

macro_rules! define_sweeps {
    ($($name:ident: $event:ident, $preparation:expr, $command:literal;)*) => {$(
        #[test]
        #[ignore = "takes minutes"]
        fn $name() {
            kill_after_each_child_process(Event::$event, &$preparation, $command);
        }
    )*};
}

define_sweeps! {
    commit_killed_at_any_step_preserves_invariants: Nothing, [], "workspace commit @ -m #";
    merge_killed_at_any_step_preserves_invariants: UserCommits, [], "workspace merge @ --yes";
    merge_squash_killed_at_any_step_preserves_invariants: UserCommits, [], "workspace merge @ --squash -m # --yes";
    merge_rebase_killed_at_any_step_preserves_invariants: UserCommits, [], "workspace merge @ --rebase --yes";
    merge_check_killed_at_any_step_preserves_invariants: UserCommits, [], "workspace merge @ --check true --yes";
    merge_undo_killed_at_any_step_preserves_invariants: Nothing, ["workspace merge @ --yes"], "workspace merge --undo --yes";
    sync_rebase_killed_at_any_step_preserves_invariants: UserCommits, [], "workspace sync @ --rebase";
    remove_killed_at_any_step_preserves_invariants: Nothing, [], "workspace remove @ --force --yes";
}
