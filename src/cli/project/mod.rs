//! The verbs of `inspan project`.

mod add;
mod list;
mod remove;

super::verbs! {
    Add => add,
    #[command(visible_alias = "ls")]
    List => list,
    #[command(visible_alias = "rm")]
    Remove => remove,
}
