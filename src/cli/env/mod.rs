//! The verbs of `inspan env`.

pub mod layer;
mod list;
mod set;
mod unset;

super::verbs! {
    Set => set,
    Unset => unset,
    #[command(visible_alias = "ls")]
    List => list,
}
