//! Behaviour that all commands share, installation and the manual.

mod demo;
mod doctor;
mod errors;
mod generated_files;
mod installation;
mod limits;
mod logging;
mod manual;
mod messages;
mod process_isolation;
mod releases;
mod settings_file;
mod shell;
mod stdin;
mod terminal;
mod update;
