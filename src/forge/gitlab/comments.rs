//! Lists the notes of a merge request, and who wrote them. The API does not return those of an unsubmitted review.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;

use crate::common::error::Result;
use crate::forge::api::map_concurrently;
use crate::forge::gitlab::project::ProjectApi;
use crate::forge::types::{ReviewComment, ReviewState};

/// The access level of the Developer role, which is the lowest that may push.
const MIN_WRITE_ACCESS_LEVEL: u64 = 30;

#[derive(Deserialize)]
struct Discussion {
    notes: Vec<Note>,
}

#[derive(Deserialize)]
struct Note {
    id: u64,
    body: String,
    author: Option<Author>,
    #[serde(default)]
    system: bool,
    resolved: Option<bool>,
    #[serde(default)]
    position: Value,
}

#[derive(Deserialize)]
struct Author {
    id: u64,
    username: String,
}

impl Note {
    /// Returns the verdict of a review, which GitLab records as a system note.
    fn get_verdict(&self) -> ReviewState {
        match self.body.as_str() {
            "requested changes" if self.system => ReviewState::ChangesRequested,
            "approved this merge request" if self.system => ReviewState::Approved,
            _ => ReviewState::None,
        }
    }

    fn into_review_comment(self, writer_ids: &BTreeSet<u64>) -> ReviewComment {
        // A comment on a deleted line has only the old position.
        let get_position = |new: &str, old: &str| {
            Some(&self.position[new]).filter(|value| !value.is_null()).unwrap_or(&self.position[old])
        };
        ReviewComment {
            id: format!("note/{}", self.id),
            path: get_position("new_path", "old_path").as_str().map(Into::into),
            line: get_position("new_line", "old_line").as_u64(),
            verdict: self.get_verdict(),
            has_write_access: self.author.as_ref().is_some_and(|author| writer_ids.contains(&author.id)),
            author: self.author.map_or_else(|| "ghost".into(), |author| author.username),
            body: if self.system { String::new() } else { self.body },
            is_resolved: self.resolved == Some(true),
        }
    }
}

/// Lists the comments and verdicts of the merge request `number`, oldest first.
pub fn list_comments(api: &ProjectApi, number: u64) -> Result<Vec<ReviewComment>> {
    let path = format!("{}/discussions?per_page=100", api.get_merge_request_path(number));
    let discussions: Vec<Discussion> = api.client.fetch_all_pages(&path)?;
    let mut notes: Vec<_> = discussions.into_iter().flat_map(|discussion| discussion.notes).collect();
    notes.retain(|note| !note.system || note.get_verdict() != ReviewState::None);
    notes.sort_by_key(|note| note.id);
    let author_ids: BTreeSet<_> = notes.iter().filter_map(|note| Some(note.author.as_ref()?.id)).collect();
    let find_writer_id = |&id: &u64| Ok(fetch_has_write_access(api, id)?.then_some(id));
    let writer_ids = map_concurrently(&Vec::from_iter(author_ids), find_writer_id)?.into_iter().flatten().collect();
    Ok(notes.into_iter().map(|note| note.into_review_comment(&writer_ids)).collect())
}

/// Returns whether the user `user_id` may push, as a direct, inherited or invited member.
fn fetch_has_write_access(api: &ProjectApi, user_id: u64) -> Result<bool> {
    let member = api.fetch_optional_feature(&format!("{}/members/all/{user_id}", api.get_path()))?;
    Ok(member["access_level"].as_u64().is_some_and(|level| level >= MIN_WRITE_ACCESS_LEVEL))
}
