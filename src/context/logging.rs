//! Writes the daily log file that all inspan processes share, and the optional trace of input sent to panes.

use std::fs;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use jiff::Timestamp;

use crate::common::error::Result;
use crate::common::filesystem::create_parent_directory;
use crate::common::text::strip_control_characters;
use crate::config::logging::LogSettings;
use crate::tmux::input::INPUT_TRACE_TARGET;

struct FileLogger {
    directory: PathBuf,
    settings: LogSettings,
}

/// Installs the logger, which writes to `directory`. Later calls have no effect.
pub fn init_logging(directory: PathBuf, settings: &LogSettings) {
    static LOGGER: OnceLock<FileLogger> = OnceLock::new();
    if log::set_logger(LOGGER.get_or_init(|| FileLogger { directory, settings: settings.clone() })).is_ok() {
        log::set_max_level(if settings.trace_input { log::LevelFilter::Trace } else { settings.level });
    }
}

impl FileLogger {
    fn append_record(&self, record: &log::Record) -> Result<()> {
        let now = Timestamp::now();
        let stem = if record.target() == INPUT_TRACE_TARGET { INPUT_TRACE_TARGET } else { "inspan" };
        let path = self.directory.join(format!("{stem}-{}.log", now.strftime("%F")));
        if !path.exists() {
            create_parent_directory(&path)?;
            self.delete_old_files()?;
        }
        let message = strip_control_characters(&record.args().to_string()).replace('\n', "\\n");
        let line = format!("{now:.3} {:5} [{}] {message}\n", record.level(), std::process::id());
        Ok(File::options().create(true).append(true).mode(0o600).open(path)?.write_all(line.as_bytes())?)
    }

    fn delete_old_files(&self) -> std::io::Result<()> {
        let retention = Duration::from_secs(u64::from(self.settings.retention_days) * 86400);
        for entry in fs::read_dir(&self.directory)?.flatten() {
            let age = entry.metadata().ok().and_then(|metadata| metadata.modified().ok()?.elapsed().ok());
            if entry.path().extension().is_some_and(|extension| extension == "log")
                && age.is_some_and(|age| age > retention)
            {
                let _ = fs::remove_file(entry.path()); // another process may have deleted it first
            }
        }
        Ok(())
    }
}

impl log::Log for FileLogger {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        match metadata.target() {
            INPUT_TRACE_TARGET => self.settings.trace_input,
            target => target.starts_with("inspan") && metadata.level() <= self.settings.level,
        }
    }

    fn log(&self, record: &log::Record) {
        if self.enabled(record.metadata()) {
            let _ = self.append_record(record); // a log that cannot be written must not fail the command
        }
    }

    fn flush(&self) {}
}
