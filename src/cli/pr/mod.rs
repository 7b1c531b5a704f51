//! The verbs of `inspan pr`.

mod list;
mod merge;
pub mod render;
mod wait;

super::verbs! {
    #[command(visible_alias = "ls")]
    List => list,
    Wait => wait,
    Merge => merge,
}
