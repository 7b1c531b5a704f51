//! Sends GraphQL requests about one repository, and classifies the errors that GitHub returns with HTTP status 200.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::common::error::{Diagnostic, Error, Result};
use crate::common::text::format_excerpt;
use crate::forge::api::{ApiClient, ApiRequest, encode_url_component};
use crate::forge::interface::{FORGE_REQUEST_FAILED, FORGE_UNAVAILABLE};
use crate::forge::types::ForgeRepository;

const MAX_ERROR_TEXT_WIDTH: usize = 500;

/// The API of one repository.
pub struct RepositoryApi {
    pub client: ApiClient,
    pub repository: ForgeRepository,
}

/// The result of a mutation that GitHub has executed.
pub enum MutationOutcome {
    Applied { payload: Value },
    Rejected { reason: String },
}

/// One page of a GraphQL connection.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Connection<T> {
    nodes: Option<Vec<Option<T>>>,
    page_info: Option<PageInfo>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

#[derive(Deserialize)]
struct GraphqlResponse {
    #[serde(default)]
    data: Value,
    errors: Option<Vec<GraphqlError>>,
}

#[derive(Deserialize)]
struct GraphqlError {
    #[serde(rename = "type")]
    error_type: Option<String>,
    #[serde(default)]
    message: String,
    path: Option<Vec<Value>>,
}

impl<T> Default for Connection<T> {
    fn default() -> Self {
        Self { nodes: None, page_info: None }
    }
}

impl<T> Connection<T> {
    /// Returns the nodes that are not null.
    pub fn iter_nodes(&self) -> impl Iterator<Item = &T> {
        self.nodes.iter().flatten().flatten()
    }

    /// Removes and returns the nodes that are not null.
    pub fn take_nodes(&mut self) -> Vec<T> {
        self.nodes.take().into_iter().flatten().flatten().collect()
    }

    /// Returns the cursor of the next page, or `None` on the last page.
    pub fn get_next_cursor(&self) -> Option<String> {
        self.page_info.as_ref().filter(|page_info| page_info.has_next_page)?.end_cursor.clone()
    }
}

impl GraphqlError {
    /// Returns whether the error only explains why an optional field is null.
    fn is_ignorable(&self) -> bool {
        let path = self.path.as_deref().unwrap_or_default();
        let Some(field) = path.last().and_then(Value::as_str) else { return false };
        match self.error_type.as_deref() {
            Some("NOT_FOUND") => field == "file" || field.starts_with("pullRequest"),
            Some("FORBIDDEN") => matches!(field, "branchProtectionRule" | "workflowRun"),
            _ => false,
        }
    }

    /// Returns whether the server failed. GitHub reports a timeout with this message and without a type.
    fn is_transient(&self) -> bool {
        matches!(self.error_type.as_deref(), Some("SERVICE_UNAVAILABLE" | "INTERNAL" | "TIMEOUT"))
            || self.message.starts_with("Something went wrong")
    }
}

/// Returns the owner and the name of `repository`.
pub fn split_repository_path(repository: &ForgeRepository) -> (&str, &str) {
    repository.path.split_once('/').unwrap_or((&repository.path, ""))
}

fn join_messages(errors: &[GraphqlError]) -> String {
    let mut messages: Vec<&str> = errors.iter().map(|error| error.message.as_str()).collect();
    messages.dedup();
    format_excerpt(&messages.join("; "), MAX_ERROR_TEXT_WIDTH)
}

impl RepositoryApi {
    /// Runs `query` with `variables`, `$owner` and `$name`, and returns its `data`. Partial data is an error.
    pub fn run_query(&self, query: &str, mut variables: Value) -> Result<Value> {
        let (owner, name) = split_repository_path(&self.repository);
        variables["owner"] = owner.into();
        variables["name"] = name.into();
        let response: GraphqlResponse = self.client.send(&ApiRequest::graphql_query(query, variables))?.parse_json()?;
        let errors: Vec<_> = response.errors.into_iter().flatten().filter(|error| !error.is_ignorable()).collect();
        if !errors.is_empty() {
            return Err(self.build_graphql_error(&errors));
        }
        if !response.data["repository"].is_object() {
            return Err(self.build_request_error("the response has no `repository`"));
        }
        Ok(response.data)
    }

    /// Runs the mutation `name` with `input`, whose type is `input_type`, and selects `selection` from its payload.
    pub fn run_mutation(&self, name: &str, input_type: &str, input: Value, selection: &str) -> Result<MutationOutcome> {
        let query = format!("mutation {name}($input: {input_type}!) {{ {name}(input: $input) {{ {selection} }} }}");
        let request = ApiRequest::graphql_mutation(&query, json!({ "input": input }));
        let response: GraphqlResponse = self.client.send(&request)?.parse_json()?;
        let errors = response.errors.unwrap_or_default();
        let is_rejection =
            |error: &GraphqlError| !error.is_transient() && (error.path.is_some() || error.error_type.is_some());
        match &response.data[name] {
            _ if !errors.iter().all(is_rejection) => Err(self.build_graphql_error(&errors)),
            _ if !errors.is_empty() => Ok(MutationOutcome::Rejected { reason: join_messages(&errors) }),
            Value::Null => Err(self.build_request_error(&format!("the response has no `{name}`"))),
            payload => Ok(MutationOutcome::Applied { payload: payload.clone() }),
        }
    }

    /// Deserializes a part of a response.
    pub fn parse_value<T: DeserializeOwned>(&self, value: &Value) -> Result<T> {
        T::deserialize(value).map_err(|error| self.build_request_error(&format!("the response is invalid: {error}")))
    }

    /// Deserializes `repository.pullRequest` of `data`, which is the pull request `number`.
    pub fn parse_pull_request<T: DeserializeOwned>(&self, data: &Value, number: u64) -> Result<T> {
        match &data["repository"]["pullRequest"] {
            Value::Null => Err(self.build_request_error(&format!("pull request #{number} does not exist"))),
            value => self.parse_value(value),
        }
    }

    /// Returns the REST path of the repository.
    pub fn get_rest_path(&self) -> String {
        let (owner, name) = split_repository_path(&self.repository);
        format!("repos/{}/{}", encode_url_component(owner), encode_url_component(name))
    }

    /// Builds a [`FORGE_REQUEST_FAILED`] error that names the repository and `reason`.
    pub fn build_request_error(&self, reason: &str) -> Error {
        Diagnostic::new(FORGE_REQUEST_FAILED, self.format_error_message(reason)).into()
    }

    fn format_error_message(&self, reason: &str) -> String {
        let ForgeRepository { host, path } = &self.repository;
        format!("a request about {host}/{path} failed: {}", format_excerpt(reason, MAX_ERROR_TEXT_WIDTH))
    }

    fn build_graphql_error(&self, errors: &[GraphqlError]) -> Error {
        let message = self.format_error_message(&join_messages(errors));
        if errors.iter().any(GraphqlError::is_transient) {
            return Diagnostic::new(FORGE_UNAVAILABLE, message).with_hint("try again later").into();
        }
        let hint = format!("check the login's access with `gh auth status --hostname {}`", self.repository.host);
        Diagnostic::new(FORGE_REQUEST_FAILED, message).with_hint(hint).into()
    }
}
