//! A forge's HTTP response, parsed from the output of its program.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::common::error::{Diagnostic, Error, Result};
use crate::common::text::format_excerpt;
use crate::common::time::Time;
use crate::forge::interface::FORGE_REQUEST_FAILED;

/// The maximum number of characters of a forge's or a program's error text in a message.
pub(super) const MAX_ERROR_TEXT_WIDTH: usize = 400;

/// The status, the headers and the body of a response.
#[derive(Clone, Debug)]
pub struct ApiResponse {
    pub status: u16,
    pub body: Vec<u8>,
    headers: Vec<(String, String)>,
    /// The host and the request, for messages.
    origin: String,
}

impl ApiResponse {
    /// Parses a status line, the headers, a blank line and the body. It returns `None` if there is no status line.
    pub(super) fn parse_output(output: &[u8], origin: String) -> Option<Self> {
        let mut remainder = output;
        let mut lines = output.split_inclusive(|&byte| byte == b'\n').map(|line| {
            remainder = &remainder[line.len()..];
            String::from_utf8_lossy(line).trim_end().to_owned()
        });
        let status = lines.find(|line| line.starts_with("HTTP/"))?.split(' ').nth(1)?.parse().ok()?;
        let headers = lines
            .take_while(|line| !line.is_empty())
            .filter_map(|line| line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().into())))
            .collect();
        Some(Self { status, body: remainder.to_vec(), headers, origin })
    }

    /// Replaces the body, for a program that prints it apart from the headers.
    pub(super) fn with_body(self, body: Vec<u8>) -> Self {
        Self { body, ..self }
    }

    /// Returns the value of the header `lowercase_name`.
    pub fn get_header(&self, lowercase_name: &str) -> Option<&str> {
        self.headers.iter().find(|(name, _)| name == lowercase_name).map(|(_, value)| value.as_str())
    }

    /// Returns whether the status is 2xx.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Converts a status other than 2xx to an error.
    pub fn require_success(self) -> Result<Self> {
        if self.is_success() { Ok(self) } else { Err(self.build_error()) }
    }

    /// Deserializes the body. A status other than 2xx is an error.
    pub fn parse_json<T: DeserializeOwned>(&self) -> Result<T> {
        if !self.is_success() {
            return Err(self.build_error());
        }
        serde_json::from_slice(&self.body).map_err(|error| {
            let cause = format_excerpt(&error.to_string(), MAX_ERROR_TEXT_WIDTH);
            Diagnostic::new(FORGE_REQUEST_FAILED, format!("{} with an unreadable body: {cause}", self.origin)).into()
        })
    }

    /// Returns the forge's own explanation of an error, as one printable line. It is empty if there is none.
    pub fn get_error_text(&self) -> String {
        let text = match serde_json::from_slice::<Value>(&self.body) {
            Ok(json) => {
                let fields = ["message", "errors", "error", "error_description"].map(|key| format_error(&json[key]));
                join_nonempty(fields, ": ")
            }
            Err(_) if self.body.trim_ascii_start().starts_with(b"<") => String::new(),
            Err(_) => String::from_utf8_lossy(&self.body).into_owned(),
        };
        format_excerpt(&text, MAX_ERROR_TEXT_WIDTH)
    }

    /// Builds the error of a rejected request.
    pub fn build_error(&self) -> Error {
        let diagnostic = Diagnostic::new(FORGE_REQUEST_FAILED, self.format_failure());
        match self.status {
            403 | 404 => diagnostic.with_hint("check the remote's URL, and that your login has access to it").into(),
            _ => diagnostic.into(),
        }
    }

    /// Returns the forge's clock at the time of the response, or this machine's if the response has no `Date`.
    pub fn get_server_time(&self) -> jiff::Timestamp {
        self.get_header("date").and_then(parse_http_date).unwrap_or_else(jiff::Timestamp::now)
    }

    /// Returns whether a listing has more items than the `item_count` that this page and the earlier ones had.
    pub fn has_next_page(&self, item_count: usize) -> bool {
        self.get_header("link").is_some_and(|link| link.contains(r#"rel="next""#))
            || self.get_header("x-next-page").is_some_and(|page| !page.is_empty())
            // Some of Gitea's listings have no `Link`.
            || self.parse_header::<usize>("x-total-count").is_some_and(|total_count| item_count < total_count)
    }

    /// Formats the request, the status and the forge's error text.
    pub(super) fn format_failure(&self) -> String {
        join_nonempty([format!("{} with HTTP {}", self.origin, self.status), self.get_error_text()], ": ")
    }

    /// Returns whether the forge refused the request because of a rate limit.
    pub(super) fn is_rate_limited(&self) -> bool {
        let has_graphql_limit_error = || {
            let json: Value = serde_json::from_slice(&self.body).unwrap_or_default();
            let errors = json["errors"].as_array().map_or(&[][..], Vec::as_slice);
            errors.iter().any(|error| error["type"].as_str().is_some_and(|name| name.starts_with("RATE_LIMIT")))
        };
        match self.status {
            429 => true,
            403 => {
                self.get_header("x-ratelimit-remaining") == Some("0")
                    || self.get_header("retry-after").is_some()
                    || self.get_error_text().to_lowercase().contains("rate limit")
            }
            200 => self.origin.ends_with("graphql") && has_graphql_limit_error(),
            _ => false,
        }
    }

    /// Returns the time from the response until the rate limit is reset, if the forge states it.
    pub(super) fn get_reset_delay(&self) -> Option<Duration> {
        if let Some(seconds) = self.parse_header::<u32>("retry-after") {
            return Some(Duration::from_secs(seconds.into()));
        }
        let reset_time = self.get_header("retry-after").and_then(parse_http_date).or_else(|| {
            let seconds = self.parse_header("x-ratelimit-reset").or_else(|| self.parse_header("ratelimit-reset"))?;
            jiff::Timestamp::from_second(seconds).ok()
        })?;
        Some(Time(reset_time.as_millisecond()).get_duration_since(Time(self.get_server_time().as_millisecond())))
    }

    fn parse_header<T: std::str::FromStr>(&self, lowercase_name: &str) -> Option<T> {
        self.get_header(lowercase_name)?.parse().ok()
    }
}

fn parse_http_date(text: &str) -> Option<jiff::Timestamp> {
    jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()
}

/// Formats a string, a list of errors, an object with a `message`, or GitLab's map from fields to errors.
fn format_error(error: &Value) -> String {
    match error {
        Value::String(text) => text.clone(),
        Value::Array(errors) => join_nonempty(errors.iter().map(format_error), "; "),
        Value::Object(fields) => match fields.get("message") {
            Some(message) => format_error(message),
            None => join_nonempty(fields.iter().map(|(name, value)| format!("{name} {}", format_error(value))), ", "),
        },
        _ => String::new(),
    }
}

fn join_nonempty(parts: impl IntoIterator<Item = String>, separator: &str) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(separator)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_response(output: &str) -> ApiResponse {
        ApiResponse::parse_output(output.as_bytes(), "host answered POST graphql".into()).unwrap()
    }

    #[test]
    fn parse_output_mixed_line_endings_keeps_body_unchanged() {
        let response = parse_response("a warning\nHTTP/2.0 201 Created\nX-Total-Count: 3\r\n\r\na\r\n\r\nHTTP/1.1 500");
        assert_eq!((response.status, &response.body[..]), (201, &b"a\r\n\r\nHTTP/1.1 500"[..]));
        assert_eq!([2, 3].map(|item_count| response.has_next_page(item_count)), [true, false]);
    }

    #[test]
    fn get_error_text_each_forge_format_returns_printable_line() {
        for (body, expected) in [
            (
                r#"{"message":"Validation Failed","errors":[{"message":"a"},{"field":"base"}]}"#,
                "Validation Failed: a; field base",
            ),
            (r#"{"message":{"title":["is too long"]}}"#, "title is too long"),
            (r#"{"message":"a\n\u001b[2Jb","errors":null}"#, "a [2Jb"),
            ("<html>Bad Gateway</html>", ""),
            ("Retry later\n", "Retry later"),
        ] {
            assert_eq!(parse_response(&format!("HTTP/1.1 422 X\n\n{body}")).get_error_text(), expected);
        }
    }

    #[test]
    fn is_rate_limited_each_signal_returns_reset_delay() {
        let date = "Date: Thu, 01 Jan 1970 00:01:00 GMT";
        for (output, expected_seconds) in [
            ("HTTP/1.1 429 X\nRetry-After: 7\n\n".into(), Some(7)),
            (format!("HTTP/1.1 403 X\n{date}\nX-Ratelimit-Remaining: 0\nX-Ratelimit-Reset: 100\n\n"), Some(40)),
            (format!("HTTP/1.1 429 X\n{date}\nRetry-After: Thu, 01 Jan 1970 00:01:05 GMT\n\n"), Some(5)),
            ("HTTP/1.1 200 OK\n\n{\"errors\":[{\"type\":\"RATE_LIMITED\"}]}".into(), None),
        ] {
            let response = parse_response(&output);
            assert!(response.is_rate_limited(), "{output}");
            assert_eq!(response.get_reset_delay().map(|delay| delay.as_secs()), expected_seconds);
        }
        assert!(!parse_response("HTTP/1.1 403 X\nX-Ratelimit-Remaining: 9\n\n{}").is_rate_limited());
    }
}
