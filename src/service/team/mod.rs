//! Use cases of `inspan team`.

mod journal_tab;
pub mod lead_selection;
pub mod note;
pub mod scaffold;
pub mod start;
mod start_plan;
pub mod status;
pub mod stop;
