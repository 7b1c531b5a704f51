//! The verbs of `inspan script`.

mod list;
mod mode;
mod set;
mod unset;
pub mod value_parsers;

super::verbs! {
    Set => set,
    Unset => unset,
    Mode => mode,
    #[command(visible_alias = "ls")]
    List => list,
}
