//! Generates the steps of a run from its seed.
//!
//! In a template, `@` stands for a workspace, `^` for the other workspace, `%` for the base's current name, and `#` for a
//! unique marker.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};

/// Each workspace has an agent of the same name.
pub const WORKSPACE_NAMES: [&str; 2] = ["a", "b"];

/// Templates with their relative frequencies.
type WeightedTemplates = &'static [(usize, &'static str)];

const COMMAND_TEMPLATES: WeightedTemplates = &[
    (4, "workspace commit @ -m #"),
    (3, "workspace merge @ --yes"),
    (2, "workspace merge @ --squash -m # --yes"),
    (2, "workspace merge @ --rebase --yes"),
    (2, "workspace merge @ --check 'test -e lib/README' --yes"),
    (2, "workspace merge @ --squash -m # --check 'test -e lib/README' --yes"),
    (2, "workspace merge @ --rebase --check 'test -e lib/README' --yes"),
    (1, "workspace merge @ --check false --yes"),
    (3, "workspace merge --undo --yes"),
    (3, "workspace sync @"),
    (2, "workspace sync @ --rebase"),
    (1, "workspace sync @ --onto %"),
    (1, "workspace sync @ --onto ^"),
    (1, "workspace sync @ --onto origin/main"),
    (1, "workspace new @ --agent hooked"),
    (2, "workspace remove @ --yes"),
    (3, "workspace remove @ --force --yes"),
    (1, "workspace clean --yes"),
    (1, "workspace undo @"),
    (1, "workspace shelve @ --yes"),
    (1, "workspace restore @"),
    (2, "agent send @ # --timeout 30s"),
    (1, "agent send @ # --wait --timeout 30s"),
    (1, "agent stop @"),
    (1, "agent resume @"),
];
const CREATION_TEMPLATES: WeightedTemplates = &[
    (1, "workspace new @ --agent hooked"),
    (1, "workspace new @ --agent hooked --fetch"),
    (2, "workspace new @ --agent hooked --base ^"),
    (1, "workspace new @ --agent hooked --base origin/main"),
    (2, "workspace undo @"),
];
/// Scripts that run in a workspace.
const EDIT_TEMPLATES: WeightedTemplates = &[
    (3, "echo # > #"),
    (6, "echo # > #; git add #; git commit -qm add-# -- #"),
    (1, "echo # >> README"),
    (1, "echo # > #; git add #; rm #"),
    (2, "echo # > #.ignored"),
    (1, "echo # > #; touch key.forbidden"),
    (2, "test -e lib/README; echo # > lib/#"),
    (2, "test -e lib/README; cd lib; echo # > #; git add #; git commit -qm add-# -- #"),
];
const EVENTS: &[(usize, Event)] = &[
    (5, Event::Nothing),
    (3, Event::ColleaguePushesFile),
    (1, Event::ColleagueUpdatesSubmodule),
    (2, Event::UserCommits),
    (2, Event::UserPulls),
    (1, Event::UserPushes),
    (2, Event::UserSwitchesBranch),
    (1, Event::UserRenamesBase),
    (2, Event::TrashExpires),
];
const KILL_PROBABILITY: f64 = 0.2;

/// Something that happens outside the workspaces, between two steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Nothing,
    ColleaguePushesFile,
    ColleagueUpdatesSubmodule,
    UserCommits,
    UserPulls,
    UserPushes,
    UserSwitchesBranch,
    UserRenamesBase,
    TrashExpires,
}

/// The point at which a command is killed, if it gets that far.
#[derive(Clone, Copy, Debug)]
pub enum Kill {
    AfterChildProcess(usize),
    BeforeRename(usize),
    BeforeSync(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Action {
    pub template: &'static str,
    pub workspace: &'static str,
    pub kill: Option<Kill>,
}

/// An event and an edit, followed by commands that run concurrently.
#[derive(Debug)]
pub struct Step {
    pub event: Event,
    pub edit: Option<Action>,
    /// Runs before the edit if the workspace of the edit has been removed.
    pub creation_template: &'static str,
    /// Whether `workspace commit` follows the edit, so that the commands have something to merge.
    pub should_commit_edit: bool,
    pub commands: Vec<Action>,
}

impl Action {
    /// Fills in the template.
    pub fn format_line(&self, base: &str, marker: &str) -> String {
        let other_workspace = WORKSPACE_NAMES.into_iter().find(|name| *name != self.workspace).unwrap();
        self.template.replace('@', self.workspace).replace('^', other_workspace).replace('%', base).replace('#', marker)
    }
}

fn select_weighted<T: Copy + std::fmt::Debug + 'static>(choices: &[(usize, T)]) -> impl Strategy<Value = T> + use<T> {
    select(Vec::from_iter(choices.iter().flat_map(|&(weight, choice)| std::iter::repeat_n(choice, weight))))
}

pub fn generate_steps(seed: u64, step_count: usize) -> Vec<Step> {
    let generate_action = |templates| {
        let kill = prop_oneof![
            3 => (1..40_usize).prop_map(Kill::AfterChildProcess),
            1 => (1..4_usize).prop_map(Kill::BeforeRename),
            1 => (1..5_usize).prop_map(Kill::BeforeSync),
        ];
        (select_weighted(templates), select(&WORKSPACE_NAMES[..]), prop::option::weighted(KILL_PROBABILITY, kill))
            .prop_map(|(template, workspace, kill)| Action { template, workspace, kill })
    };
    let commands = prop::collection::vec(generate_action(COMMAND_TEMPLATES), 1..=3);
    let edit = (generate_action(EDIT_TEMPLATES), select_weighted(CREATION_TEMPLATES), any::<bool>());
    let step = (select_weighted(EVENTS), edit, commands).prop_map(|(event, edit, commands)| {
        let (edit, creation_template, should_commit_edit) = edit;
        Step { event, edit: Some(edit), creation_template, should_commit_edit, commands }
    });
    let mut runner = TestRunner::new(ProptestConfig { rng_seed: RngSeed::Fixed(seed), ..Default::default() });
    prop::collection::vec(step, step_count).new_tree(&mut runner).unwrap().current()
}
