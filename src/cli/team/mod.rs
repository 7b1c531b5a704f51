//! The verbs of `inspan team`.

mod init;
mod note;
mod output;
mod serve;
mod start;
mod status;
mod stop;
mod update;

super::verbs! {
    Init => init,
    Start => start,
    Status => status,
    Stop => stop,
    Note => note,
    Update => update,
    #[command(hide = true)]
    Serve => serve,
}
