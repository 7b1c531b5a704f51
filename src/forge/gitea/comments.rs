//! Lists the comments and reviews of a pull request, and determines which of their authors have write access.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use crate::common::error::Result;
use crate::forge::api::{ApiRequest, encode_url_component, map_concurrently};
use crate::forge::gitea::model::{Comment, Review, User, deserialize_null_as_default, parse_timestamp};
use crate::forge::gitea::repository::{PAGE_SIZE, RepositoryApi};
use crate::forge::types::{ReviewComment, ReviewState};

const WRITE_PERMISSIONS: [&str; 3] = ["write", "admin", "owner"];

#[derive(Deserialize)]
struct UserPermission {
    permission: String,
}

#[derive(Deserialize)]
struct Team {
    id: u64,
    permission: String,
    #[serde(default, deserialize_with = "deserialize_null_as_default")]
    units_map: BTreeMap<String, String>,
}

/// Lists the published comments and reviews of a pull request, oldest first.
pub fn list_comments(client: &RepositoryApi, number: u64) -> Result<Vec<ReviewComment>> {
    let mut reviews = client.list_reviews(number)?;
    reviews.retain(|review| review.state != "REQUEST_REVIEW");
    // Neither kind of listing has pages.
    let mut paths = vec![client.format_path(format!("issues/{number}/comments"))];
    for review in reviews.iter().filter(|review| review.comments_count > 0) {
        paths.push(client.format_path(format!("pulls/{number}/reviews/{}/comments", review.id)));
    }
    let listings = map_concurrently(&paths, |path| client.api.fetch_json::<Vec<Comment>>(path))?;

    let summaries = reviews.iter().map(|review| (parse_timestamp(&review.submitted_at), convert_review(review)));
    let mut timed_comments: Vec<_> = summaries.collect();
    timed_comments.retain(|(_, summary)| !summary.body.is_empty() || summary.verdict != ReviewState::None);
    for listing in listings {
        timed_comments.extend(convert_comments(listing));
    }
    timed_comments.sort_by_key(|&(time, _)| time);
    let mut comments: Vec<_> = timed_comments.into_iter().map(|(_, comment)| comment).collect();
    let authors = comments.iter().map(|comment| comment.author.clone()).filter(|author| !author.is_empty());
    let writers = find_writers(client, authors.collect(), &reviews)?;
    comments.iter_mut().for_each(|comment| comment.has_write_access = writers.contains(&comment.author));
    Ok(comments)
}

fn convert_review(review: &Review) -> ReviewComment {
    ReviewComment {
        id: format!("review-{}", review.id),
        author: get_login(review.user.as_ref()),
        has_write_access: false,
        body: review.body.clone(),
        path: None,
        line: None,
        verdict: match review.state.as_str() {
            "APPROVED" => ReviewState::Approved,
            "REQUEST_CHANGES" => ReviewState::ChangesRequested,
            _ => ReviewState::None,
        },
        is_resolved: review.dismissed,
    }
}

fn convert_comments(comments: Vec<Comment>) -> Vec<(jiff::Timestamp, ReviewComment)> {
    // Gitea marks only the first comment of a resolved conversation.
    let get_anchor = |comment: &Comment| (comment.path.clone(), comment.position, comment.original_position);
    let resolved_anchors: Vec<_> =
        comments.iter().filter(|comment| comment.resolver.is_some()).map(get_anchor).collect();
    let convert_comment = |comment: Comment| {
        let converted = ReviewComment {
            id: format!("comment-{}", comment.id),
            author: get_login(comment.user.as_ref()),
            has_write_access: false,
            is_resolved: resolved_anchors.contains(&get_anchor(&comment)),
            line: [comment.position, comment.original_position].into_iter().find(|&line| line > 0),
            verdict: ReviewState::None,
            body: comment.body,
            path: comment.path,
        };
        (parse_timestamp(&comment.created_at), converted)
    };
    comments.into_iter().map(convert_comment).collect()
}

fn get_login(user: Option<&User>) -> String {
    user.map(|user| user.login.clone()).unwrap_or_default()
}

/// Returns those of `authors` whose write access the login can confirm.
fn find_writers(client: &RepositoryApi, authors: BTreeSet<String>, reviews: &[Review]) -> Result<BTreeSet<String>> {
    let authors = Vec::from_iter(authors);
    let permissions = map_concurrently(&authors, |author| {
        let path = client.format_path(format!("collaborators/{}/permission", encode_url_component(author)));
        let response = client.api.send(&ApiRequest::get(path))?;
        match response.status {
            // Only an administrator of the repository may ask about another user.
            403 => Ok(None),
            404 => Ok(Some(false)),
            _ => Ok(Some(WRITE_PERMISSIONS.contains(&response.parse_json::<UserPermission>()?.permission.as_str()))),
        }
    })?;
    let inferred_writers = if permissions.contains(&None) { infer_writers(client, reviews)? } else { BTreeSet::new() };
    let authors = authors.into_iter().zip(permissions);
    let writers = authors.filter(|(author, can_write)| can_write.unwrap_or_else(|| inferred_writers.contains(author)));
    Ok(writers.map(|(author, _)| author).collect())
}

/// Lists the users with write access, as far as a login without administrator rights can determine them.
///
/// The possible assignees are those users, and also the members of an organization's read-only teams. If there is such
/// a team, only the members of the login's own teams and the authors of official reviews can be confirmed.
fn infer_writers(client: &RepositoryApi, reviews: &[Review]) -> Result<BTreeSet<String>> {
    let assignees: Vec<User> = client.api.fetch_json(client.format_path("assignees"))?;
    let mut writers: BTreeSet<String> = assignees.into_iter().map(|user| user.login).collect();
    let response = client.api.send(&ApiRequest::get(client.format_path("teams")))?;
    // 405: the owner is a user, not an organization.
    let teams: Vec<Team> = if response.status == 405 { Vec::new() } else { response.parse_json()? };
    let can_write = |team: &&Team| {
        let mut permissions = team.units_map.get("repo.code").into_iter().chain([&team.permission]);
        permissions.any(|permission| WRITE_PERMISSIONS.contains(&permission.as_str()))
    };
    if teams.iter().all(|team| can_write(&team)) {
        return Ok(writers);
    }
    let official_reviews = reviews.iter().filter(|review| review.official);
    let mut confirmed: BTreeSet<String> = official_reviews.map(|review| get_login(review.user.as_ref())).collect();
    for team in teams.iter().filter(can_write) {
        let members =
            client.api.fetch_pages_with(&format!("teams/{}/members?limit={PAGE_SIZE}", team.id), |response| {
                if matches!(response.status, 403 | 404) { Ok(Vec::new()) } else { response.parse_json::<Vec<User>>() }
            })?;
        confirmed.extend(members.into_iter().map(|user| user.login));
    }
    writers.retain(|writer| confirmed.contains(writer));
    Ok(writers)
}
