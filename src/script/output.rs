//! Writes, reads and follows the output of a script run. Log rotation limits it to the most recent output.

use std::fs;
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use crate::common::error::Result;
use crate::common::filesystem::create_parent_directory;
use crate::common::time::PollBackoff;
use crate::context::app::AppContext;
use crate::script::log_paths::LogPaths;
use crate::script::record::ScriptRun;

const MAX_LOG_FILE_BYTES: usize = 512 << 10;
const MAX_TAIL_BYTES: usize = 16 << 10;
const MAX_FOLLOW_INTERVAL: Duration = Duration::from_millis(100);

/// The stored output of one run.
pub struct ScriptLog {
    paths: LogPaths,
    file: Option<File>,
    written_byte_count: usize,
}

impl ScriptLog {
    /// Returns the log of `run`, without opening a file.
    pub fn from_run(app: &AppContext, run: &ScriptRun) -> Self {
        Self { paths: LogPaths::new(app, &run.workspace, &run.id), file: None, written_byte_count: 0 }
    }

    /// Appends `bytes`. A write error is only logged, so that a full disk does not stop the script.
    pub fn append_output(&mut self, bytes: &[u8]) {
        if let Err(error) = self.try_append_output(bytes) {
            log::debug!("cannot write a script's output to {}: {error:#}", self.paths.current.display());
        }
    }

    fn try_append_output(&mut self, bytes: &[u8]) -> Result<()> {
        if self.written_byte_count > MAX_LOG_FILE_BYTES {
            fs::rename(&self.paths.current, &self.paths.rotated)?;
            self.file = None;
            self.written_byte_count = 0;
        }
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                create_parent_directory(&self.paths.current)?;
                self.file.insert(File::options().create(true).append(true).open(&self.paths.current)?)
            }
        };
        self.written_byte_count += bytes.len();
        Ok(file.write_all(bytes)?)
    }

    /// Reads all stored output, without terminal escape sequences.
    pub fn read_text(&self) -> String {
        let contents = [&self.paths.rotated, &self.paths.current].map(|path| fs::read(path).unwrap_or_default());
        strip_terminal_escapes(&contents.concat())
    }

    /// Reads the last `line_count` lines, limited to 16 KiB.
    pub fn read_tail(&self, line_count: usize) -> String {
        let text = self.read_text();
        let tail_start = text.ceil_char_boundary(text.len().saturating_sub(MAX_TAIL_BYTES));
        let lines: Vec<&str> = text[tail_start..].lines().collect();
        lines[lines.len().saturating_sub(line_count)..].join("\n")
    }
}

/// Decodes `bytes`, removes colors and cursor movements, and converts each carriage return to a line break.
pub fn strip_terminal_escapes(bytes: &[u8]) -> String {
    anstream::adapter::strip_str(&String::from_utf8_lossy(bytes)).to_string().replace("\r\n", "\n").replace('\r', "\n")
}

/// Passes the stored output of `run` to `on_output`, then new output until the run ends. Returns the finished run.
pub fn follow_script_output(
    app: &AppContext,
    run: &ScriptRun,
    on_output: &mut dyn FnMut(&str) -> Result<()>,
) -> Result<ScriptRun> {
    let paths = LogPaths::new(app, &run.workspace, &run.id);
    let backoff = PollBackoff::with_max_interval(MAX_FOLLOW_INTERVAL);
    let mut open_file = File::open(&paths.rotated).ok();
    loop {
        // The state is loaded before the files are read, so the last iteration reads all of the output.
        let current_run = ScriptRun::load_by_id(app, &run.id)?;
        let newer_file =
            File::open(&paths.current).ok().filter(|file| read_inode(file) != open_file.as_ref().and_then(read_inode));
        let mut bytes = Vec::new();
        for mut file in [&open_file, &newer_file].into_iter().flatten() {
            file.read_to_end(&mut bytes)?;
        }
        open_file = newer_file.or(open_file);
        on_output(&strip_terminal_escapes(&bytes))?;
        if !current_run.state.is_active() {
            return Ok(current_run);
        }
        backoff.sleep_until_next_poll();
    }
}

fn read_inode(file: &File) -> Option<u64> {
    file.metadata().ok().map(|metadata| metadata.ino())
}
