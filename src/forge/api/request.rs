//! An HTTP request to a forge, independent of the program that sends it.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

const RESERVED_CHARACTERS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// An HTTP method.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
pub enum Method {
    Get,
    Post,
    Put,
    Patch,
}

/// One request. Its path is relative to the root of the forge's API.
#[derive(Clone, Debug)]
#[must_use]
pub struct ApiRequest {
    pub(super) method: Method,
    pub(super) path: String,
    pub(super) body: Option<Value>,
    /// Whether the request changes nothing, so that it can be retried.
    pub(super) is_read_only: bool,
}

impl ApiRequest {
    /// Creates a GET request.
    pub fn get(path: impl Into<String>) -> Self {
        Self { method: Method::Get, path: path.into(), body: None, is_read_only: true }
    }

    /// Creates a request with a JSON body, which is never retried. For Gitea, `body` must be a flat object.
    pub fn write(method: Method, path: impl Into<String>, body: Value) -> Self {
        Self { method, body: Some(body), is_read_only: false, ..Self::get(path) }
    }

    /// Creates a GraphQL query.
    pub fn graphql_query(query: &str, variables: Value) -> Self {
        Self { is_read_only: true, ..Self::graphql_mutation(query, variables) }
    }

    /// Creates a GraphQL mutation, which is never retried.
    pub fn graphql_mutation(query: &str, variables: Value) -> Self {
        Self::write(Method::Post, "graphql", json!({ "query": query, "variables": variables }))
    }

    /// Formats the method and the path without its query, for messages.
    pub(super) fn format_summary(&self) -> String {
        format!("{} {}", self.method, self.path.split('?').next().unwrap_or_default())
    }
}

/// Percent-encodes `text` as one path segment or one query value.
pub fn encode_url_component(text: &str) -> String {
    utf8_percent_encode(text, RESERVED_CHARACTERS).to_string()
}
