//! Captures a tab's scrollback, and lists the saved copies.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::common::error::Result;
use crate::service::context::RequestContext;
use crate::service::tab::selector::{ResolvedTab, TabSelector};
use crate::tab::transcript::{SavedTranscript, allocate_transcript_path, list_saved_transcripts, save_transcript};

/// Where to save a transcript.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TranscriptDestination {
    /// A new file in the directory that [`list_transcripts`] lists.
    TranscriptDirectory,
    /// A file that does not exist yet.
    File(PathBuf),
}

/// The parameters of [`capture_transcript`].
#[derive(Serialize, Deserialize)]
pub struct CaptureTranscriptRequest {
    pub selector: TabSelector,
    /// Copies the text to a tmux buffer, and to the clipboard if tmux can reach it.
    pub should_copy: bool,
    /// `None` saves nothing.
    pub destination: Option<TranscriptDestination>,
}

/// The result of [`capture_transcript`].
#[derive(Serialize)]
pub struct CaptureTranscriptResponse {
    /// The tab's name.
    pub name: String,
    pub text: String,
    /// The file in which the text was saved.
    pub path: Option<String>,
}

/// The result of [`list_transcripts`].
#[derive(Serialize)]
pub struct ListTranscriptsResponse {
    /// Newest first.
    pub transcripts: Vec<SavedTranscript>,
    /// For abbreviating the paths.
    #[serde(skip)]
    pub home_directory: PathBuf,
}

/// Captures all of a tab's scrollback, and copies or saves it if requested.
pub fn capture_transcript(
    context: &RequestContext,
    request: CaptureTranscriptRequest,
) -> Result<CaptureTranscriptResponse> {
    let app = context.get_app()?;
    let ResolvedTab { workspace, tab, .. } = request.selector.resolve_tab(context)?;
    let text = tab.tmux.capture_full_history(&tab.pane.id)?;
    if request.should_copy {
        tab.tmux.copy_to_clipboard(&text)?;
    }
    let path = match request.destination {
        None => None,
        Some(TranscriptDestination::File(path)) => Some(path),
        Some(TranscriptDestination::TranscriptDirectory) => {
            Some(allocate_transcript_path(app, &workspace.prepare_session_spec(app)?, &tab.name)?)
        }
    };
    if let Some(path) = &path {
        save_transcript(path, &text)?;
    }
    Ok(CaptureTranscriptResponse { name: tab.name, text, path: path.map(|path| path.to_string_lossy().into_owned()) })
}

/// Lists the transcripts that were saved in the transcript directory.
pub fn list_transcripts(context: &RequestContext) -> Result<ListTranscriptsResponse> {
    let app = context.get_app()?;
    Ok(ListTranscriptsResponse {
        transcripts: list_saved_transcripts(app)?,
        home_directory: app.directories.home.clone(),
    })
}
