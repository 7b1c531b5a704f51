//! Saved copies of a tab's scrollback.

use std::cmp::Reverse;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::common::filesystem;
use crate::common::name::Name;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::tab::SessionSpec;

define_error_codes! {
    /// The file in which to save a tab's transcript already exists.
    TAB_TRANSCRIPT_FILE_EXISTS: Refused,
}

/// A file in the transcript directory.
#[derive(Serialize)]
pub struct SavedTranscript {
    pub path: String,
    #[serde(rename = "bytes")]
    pub byte_count: u64,
    pub saved_at: Time,
}

fn get_transcript_directory(app: &AppContext) -> PathBuf {
    app.directories.data.join("transcripts")
}

/// Returns an unused path in the transcript directory, named after the time, the workspace and `tab_name`.
pub fn allocate_transcript_path(app: &AppContext, session: &SessionSpec, tab_name: &str) -> Result<PathBuf> {
    let directory = get_transcript_directory(app);
    filesystem::create_private_directory(&directory)?;
    let timestamp = jiff::ZonedDateTime::now().strftime("%Y%m%d-%H%M%S");
    let SessionSpec { project_name, workspace_name, .. } = session;
    let stem = format!("{timestamp}-{project_name}-{workspace_name}-{}", Name::from_text_lossy(tab_name));
    Name::from_text_lossy(&stem)
        .iter_numbered_variants()
        .map(|name| directory.join(format!("{name}.txt")))
        .find(|path| !path.exists())
        .with_context(|| format!("no variant of the file name `{stem}.txt` is unused in {}", directory.display()))
}

/// Writes `text` to a new file at `path`. Only the owner can read it, because scrollback can contain secrets.
pub fn save_transcript(path: &Path, text: &str) -> Result<()> {
    match File::options().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {
            let message = format!("{} already exists", path.display());
            Err(Diagnostic::new(TAB_TRANSCRIPT_FILE_EXISTS, message).with_hint("name another file").into())
        }
        open_result => open_result
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .with_context(|| format!("cannot write {}", path.display())),
    }
}

/// Lists the files in the transcript directory, newest first.
pub fn list_saved_transcripts(app: &AppContext) -> Result<Vec<SavedTranscript>> {
    let Ok(entries) = get_transcript_directory(app).read_dir() else { return Ok(Vec::new()) };
    let mut transcripts = Vec::new();
    for entry in entries {
        let entry = entry?;
        let metadata = entry.metadata()?;
        transcripts.push(SavedTranscript {
            path: entry.path().to_string_lossy().into_owned(),
            byte_count: metadata.len(),
            saved_at: Time(jiff::Timestamp::try_from(metadata.modified()?)?.as_millisecond()),
        });
    }
    transcripts.sort_by_key(|transcript| Reverse(transcript.saved_at));
    Ok(transcripts)
}
