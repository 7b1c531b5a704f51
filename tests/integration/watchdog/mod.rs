//! The watchdog, `status` and `events`.

mod alerts;
mod events;
mod feedback;
mod helpers;
mod lifecycle;
mod messages;
mod notifications;
mod restarts;
mod status;
mod stress;
mod wakeups;
