//! `inspan watchdog`: the verbs that control the watchdog.

mod journal;
pub(super) mod messages;
mod pause;
mod resume;
mod run;
mod start;
mod status;
mod stop;

super::verbs! {
    Start => start,
    Stop => stop,
    Status => status,
    Pause => pause,
    Resume => resume,
    Journal => journal,
    #[command(hide = true)]
    Run => run,
}
