//! Lists the conversation comments, reviews and review threads of a pull request, and who wrote them.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::common::error::Result;
use crate::forge::api::{ApiRequest, encode_url_component, map_concurrently};
use crate::forge::github::graphql::{Connection, RepositoryApi};
use crate::forge::types::{ReviewComment, ReviewState};

/// The three connections share one query, which costs one point. A connection is skipped after its last page.
const COMMENTS_QUERY: &str = "
query Comments(
  $owner: String!, $name: String!, $number: Int!,
  $commentsCursor: String, $reviewsCursor: String, $threadsCursor: String,
  $skipComments: Boolean = false, $skipReviews: Boolean = false, $skipThreads: Boolean = false
) {
  repository(owner: $owner, name: $name) {
    isInOrganization
    pullRequest(number: $number) {
      comments(first: 100, after: $commentsCursor) @skip(if: $skipComments) {
        pageInfo { hasNextPage endCursor }
        nodes { id body createdAt isMinimized authorAssociation author { __typename login } }
      }
      reviews(first: 100, after: $reviewsCursor) @skip(if: $skipReviews) {
        pageInfo { hasNextPage endCursor }
        nodes { id body createdAt state authorCanPushToRepository authorAssociation author { __typename login } }
      }
      reviewThreads(first: 100, after: $threadsCursor) @skip(if: $skipThreads) {
        pageInfo { hasNextPage endCursor }
        nodes { id isResolved path line originalLine comments(first: 100) { ...ThreadComments } }
      }
    }
  }
}";

const THREAD_PAGE_QUERY: &str = "
query ThreadPage($owner: String!, $name: String!, $id: ID!, $cursor: String!) {
  repository(owner: $owner, name: $name) { id }
  node(id: $id) { ... on PullRequestReviewThread { comments(first: 100, after: $cursor) { ...ThreadComments } } }
}";

const THREAD_COMMENTS_FRAGMENT: &str = "
fragment ThreadComments on PullRequestReviewCommentConnection {
  pageInfo { hasNextPage endCursor }
  nodes {
    id body createdAt isMinimized path line originalLine authorAssociation
    author { __typename login }
    pullRequestReview { state }
  }
}";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CommentsPage {
    comments: Option<Connection<Comment>>,
    reviews: Option<Connection<Comment>>,
    review_threads: Option<Connection<Thread>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Thread {
    id: String,
    is_resolved: bool,
    path: String,
    line: Option<u64>,
    original_line: Option<u64>,
    comments: Connection<Comment>,
}

/// A conversation comment, a review or a comment in a thread.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Comment {
    id: String,
    body: String,
    created_at: String,
    author: Option<Author>,
    author_association: String,
    /// The state of a review.
    state: Option<String>,
    #[serde(default)]
    author_can_push_to_repository: bool,
    #[serde(default, rename = "isMinimized")]
    is_resolved: bool,
    path: Option<String>,
    line: Option<u64>,
    original_line: Option<u64>,
    #[serde(default)]
    pull_request_review: Value,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct Author {
    #[serde(rename = "__typename")]
    type_name: String,
    login: String,
}

impl Comment {
    /// Returns whether the comment belongs to a review that its author has not submitted.
    fn is_pending(&self) -> bool {
        self.state.as_deref() == Some("PENDING") || self.pull_request_review["state"] == "PENDING"
    }

    fn into_review_comment(self, writers: &BTreeSet<Author>) -> ReviewComment {
        ReviewComment {
            id: self.id,
            has_write_access: self.author.as_ref().is_some_and(|author| writers.contains(author)),
            author: self.author.map_or_else(|| "ghost".into(), |author| author.login),
            body: self.body,
            path: self.path,
            line: self.line,
            verdict: match self.state.as_deref() {
                Some("APPROVED") => ReviewState::Approved,
                Some("CHANGES_REQUESTED") => ReviewState::ChangesRequested,
                _ => ReviewState::None,
            },
            is_resolved: self.is_resolved || self.state.as_deref() == Some("DISMISSED"),
        }
    }
}

/// Lists the published comments and reviews of the pull request `number`, oldest first.
pub fn list_comments(api: &RepositoryApi, number: u64) -> Result<Vec<ReviewComment>> {
    let query = format!("{COMMENTS_QUERY}{THREAD_COMMENTS_FRAGMENT}");
    let mut variables = json!({ "number": number });
    let mut comments = Vec::new();
    let is_in_organization = loop {
        let data = api.run_query(&query, variables.clone())?;
        let page: CommentsPage = api.parse_pull_request(&data, number)?;
        let mut conversation = page.comments.unwrap_or_default();
        let mut reviews = page.reviews.unwrap_or_default();
        let mut threads = page.review_threads.unwrap_or_default();
        comments.append(&mut conversation.take_nodes());
        comments.append(&mut reviews.take_nodes());
        for thread in threads.take_nodes() {
            comments.append(&mut list_thread_comments(api, thread)?);
        }
        let cursors = [
            ("commentsCursor", "skipComments", conversation.get_next_cursor()),
            ("reviewsCursor", "skipReviews", reviews.get_next_cursor()),
            ("threadsCursor", "skipThreads", threads.get_next_cursor()),
        ];
        if cursors.iter().all(|(.., cursor)| cursor.is_none()) {
            break data["repository"]["isInOrganization"] != false;
        }
        for (cursor_name, skip_name, cursor) in cursors {
            variables[skip_name] = cursor.is_none().into();
            variables[cursor_name] = cursor.into();
        }
    };
    comments.retain(|comment| !comment.is_pending());
    let writers = find_writers(api, &comments, is_in_organization)?;
    // GitHub creates an empty review for each comment that is published on its own.
    comments.retain(|comment| !(comment.body.is_empty() && comment.state.as_deref() == Some("COMMENTED")));
    comments.sort_by(|left, right| left.created_at.cmp(&right.created_at));
    Ok(comments.into_iter().map(|comment| comment.into_review_comment(&writers)).collect())
}

fn list_thread_comments(api: &RepositoryApi, thread: Thread) -> Result<Vec<Comment>> {
    let mut page = thread.comments;
    let mut comments = page.take_nodes();
    while let Some(cursor) = page.get_next_cursor() {
        let query = format!("{THREAD_PAGE_QUERY}{THREAD_COMMENTS_FRAGMENT}");
        let data = api.run_query(&query, json!({ "id": thread.id, "cursor": cursor }))?;
        page = api.parse_value(&data["node"]["comments"])?;
        comments.append(&mut page.take_nodes());
    }
    for comment in &mut comments {
        comment.is_resolved |= thread.is_resolved;
        comment.path = comment.path.take().filter(|path| !path.is_empty()).or_else(|| Some(thread.path.clone()));
        // `line` is null once the code has changed.
        comment.line = comment.line.or(thread.line).or(comment.original_line).or(thread.original_line);
    }
    Ok(comments)
}

/// Returns the authors of `comments` who have write access.
///
/// `authorAssociation` does not determine that: a member or a collaborator of an organization's repository can have
/// read access only, and a member whose membership is private can appear as `NONE`.
fn find_writers(api: &RepositoryApi, comments: &[Comment], is_in_organization: bool) -> Result<BTreeSet<Author>> {
    let mut writers = BTreeSet::new();
    let mut associations = BTreeMap::new();
    for comment in comments {
        let Some(author) = &comment.author else { continue };
        if comment.author_can_push_to_repository || comment.author_association == "OWNER" {
            writers.insert(author.clone());
        }
        associations.insert(author, comment.author_association.as_str());
    }
    // The login of an app can also be that of an unrelated user.
    associations.retain(|author, _| author.type_name != "Bot" && !writers.contains(author));
    let unknown_authors: Vec<_> = associations.into_iter().collect();
    let permissions = map_concurrently(&unknown_authors, |(author, _)| fetch_permission(api, &author.login))?;
    for ((author, association), permission) in unknown_authors.into_iter().zip(permissions) {
        let has_write_access = match permission.as_deref() {
            Some(permission) => matches!(permission, "admin" | "maintain" | "write"),
            None => association == "COLLABORATOR" && !is_in_organization, // a personal repository has no other role
        };
        if has_write_access {
            writers.insert(author.clone());
        }
    }
    Ok(writers)
}

/// Returns the permission of `login`, or `None` if GitHub withholds it, as it does from a user without write access.
fn fetch_permission(api: &RepositoryApi, login: &str) -> Result<Option<String>> {
    let path = format!("{}/collaborators/{}/permission", api.get_rest_path(), encode_url_component(login));
    let response = api.client.send(&ApiRequest::get(path))?;
    if matches!(response.status, 403 | 404) {
        return Ok(None);
    }
    Ok(response.parse_json::<Value>()?["permission"].as_str().map(Into::into))
}
