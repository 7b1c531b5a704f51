//! The verbs of `inspan tab`.

mod attach;
mod clean;
mod close;
mod detach;
mod list;
mod new;
mod next;
mod prev;
mod rename;
mod render;
mod restart;
mod select;
mod selector_args;
mod transcript;
mod view;

super::verbs! {
    New => new,
    #[command(visible_alias = "ls")]
    List => list,
    Select => select,
    Next => next,
    Prev => prev,
    Rename => rename,
    Close => close,
    Detach => detach,
    Attach => attach,
    Restart => restart,
    View => view,
    Transcript => transcript,
    Clean => clean,
}
