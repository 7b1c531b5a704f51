//! Projects, trust and ports.

mod messages;
mod ports;
mod trust;
