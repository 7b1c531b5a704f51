//! The verbs of `inspan workspace`.

mod batch;
mod clean;
mod commit;
mod compare;
mod conflicts;
mod diff;
mod exec;
mod files;
mod import;
pub mod job;
mod list;
mod logs;
mod merge;
mod merge_options;
mod merge_progress;
mod new;
mod open;
mod path;
mod pick;
mod push;
mod remove;
mod rename;
mod restore;
mod run;
pub mod scripts;
mod setup;
mod setup_options;
mod shelve;
mod show;
mod step_spinner;
mod sync;
mod teardown;
mod trash;
mod undo;

super::verbs! {
    New => new,
    Import => import,
    #[command(visible_alias = "ls")]
    List => list,
    Show => show,
    Open => open,
    Path => path,
    Rename => rename,
    Diff => diff,
    Files => files,
    Exec => exec,
    Commit => commit,
    Sync => sync,
    Conflicts => conflicts,
    Merge => merge,
    Push => push,
    Compare => compare,
    Pick => pick,
    Setup => setup,
    Run => run,
    Logs => logs,
    Shelve => shelve,
    Restore => restore,
    #[command(visible_alias = "rm")]
    Remove => remove,
    Undo => undo,
    Clean => clean,
    Trash => trash,
}
