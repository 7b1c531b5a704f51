//! Lists the open issues.

use serde::Deserialize;
use serde_json::json;

use crate::common::error::Result;
use crate::forge::github::graphql::{Connection, RepositoryApi};
use crate::forge::types::Issue;

const ISSUES_QUERY: &str = "
query OpenIssues($owner: String!, $name: String!, $labels: [String!], $cursor: String) {
  repository(owner: $owner, name: $name) {
    issues(states: [OPEN], labels: $labels, first: 100, after: $cursor, orderBy: { field: CREATED_AT, direction: ASC }) {
      pageInfo { hasNextPage endCursor }
      nodes { number url title body labels(first: 100) { nodes { name } } }
    }
  }
}";

#[derive(Deserialize)]
struct IssueNode {
    number: u64,
    url: String,
    title: String,
    body: String,
    labels: Option<Connection<Label>>,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

/// Lists the open issues, oldest first. With `label`, it lists only those that have it.
pub fn list_open_issues(api: &RepositoryApi, label: Option<&str>) -> Result<Vec<Issue>> {
    let mut variables = label.map_or_else(|| json!({}), |label| json!({ "labels": [label] }));
    let mut issues = Vec::new();
    loop {
        let data = api.run_query(ISSUES_QUERY, variables.clone())?;
        let mut page: Connection<IssueNode> = api.parse_value(&data["repository"]["issues"])?;
        for IssueNode { number, url, title, body, labels } in page.take_nodes() {
            let labels = labels.unwrap_or_default().take_nodes().into_iter().map(|label| label.name).collect();
            issues.push(Issue { number, url, title, body, labels });
        }
        let Some(cursor) = page.get_next_cursor() else { return Ok(issues) };
        variables["cursor"] = cursor.into();
    }
}
