//! The verbs of `inspan mail`.

mod archive;
mod content_args;
mod inbox;
mod log;
mod output;
mod read;
mod reply;
mod send;

super::verbs! {
    Send => send,
    Inbox => inbox,
    Read => read,
    Reply => reply,
    Archive => archive,
    Log => log,
}
