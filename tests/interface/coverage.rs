//! Checks that the JSON snapshots cover every visible command.

use std::collections::BTreeSet;
use std::path::Path;

use crate::help_parser::COMMANDS;
use crate::recorder::COMMAND_PREFIX;
use crate::support::read_file;

const COMMANDS_WITHOUT_JSON: &[&str] =
    &["agent attach", "cd", "completions", "config edit", "man", "plugin load", "plugin script", "shell-init"];

/// Returns the arguments of every command in the snapshots. Panics if a snapshot has no test that verifies it.
fn list_recorded_arguments() -> Vec<String> {
    let test_directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/interface");
    let mut recorded = Vec::new();
    for entry in test_directory.join("snapshots").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let Some(stem) = path.file_name().unwrap().to_str().unwrap().strip_suffix(".snap") else { continue };
        let (module, test_name) = stem.strip_prefix("interface__").unwrap().split_once("__").unwrap();
        assert!(
            read_file(test_directory.join(format!("{module}.rs"))).contains(&format!("#[test]\nfn {test_name}()")),
            "snapshot {} has no test `{module}::{test_name}`",
            path.display()
        );
        recorded
            .extend(read_file(&path).lines().filter_map(|line| line.strip_prefix(COMMAND_PREFIX)).map(str::to_owned));
    }
    recorded
}

#[test]
fn leaf_command_without_json_snapshot_is_listed_as_exempt() {
    let recorded = list_recorded_arguments();
    let is_recorded = |path: &str| recorded.iter().any(|line| format!("{line} ").starts_with(&format!(" {path} ")));
    let leaf_paths = COMMANDS.iter().filter(|command| !command.has_subcommands).map(|command| command.path.as_str());
    assert_eq!(
        leaf_paths.filter(|path| !is_recorded(path)).collect::<BTreeSet<_>>(),
        COMMANDS_WITHOUT_JSON.iter().copied().collect(),
        "the leaf commands without a JSON snapshot (left) differ from COMMANDS_WITHOUT_JSON (right)"
    );
}
