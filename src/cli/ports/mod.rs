//! The verbs of `inspan ports`.

mod list;
mod release;
mod render;
mod show;

super::verbs! {
    #[command(visible_alias = "ls")]
    List => list,
    Show => show,
    Release => release,
}
