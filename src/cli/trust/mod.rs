//! The verbs of `inspan trust`.

mod allow;
mod list;
mod render;
mod revoke;
mod show;

super::verbs! {
    Show => show,
    Allow => allow,
    Revoke => revoke,
    #[command(visible_alias = "ls")]
    List => list,
}
