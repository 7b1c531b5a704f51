//! Sends requests to a forge through its command-line program, classifies their failures, and retries reads.

mod program;
mod request;
mod response;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde::de::DeserializeOwned;

use self::program::ForgeProgram;
pub use self::request::{ApiRequest, Method, encode_url_component};
pub use self::response::ApiResponse;
use crate::common::error::{Diagnostic, Result, get_error_code};
use crate::common::time::{Deadline, Time};
use crate::forge::interface::{FORGE_LOGIN_REQUIRED, FORGE_RATE_LIMITED, FORGE_REQUEST_FAILED, FORGE_UNAVAILABLE};
use crate::forge::types::ForgeKind;

/// The delays before the second and the third attempt of a read.
const RETRY_DELAYS: [Duration; 2] = [Duration::from_millis(400), Duration::from_millis(1600)];
/// The time after the first attempt in which another can start, so that a timeout is not repeated.
const RETRY_TIMEOUT: Duration = Duration::from_secs(20);
/// The longest wait for the reset of a rate limit. A longer one is left to the caller.
const MAX_RESET_DELAY: Duration = Duration::from_secs(5);
const MAX_PAGE_COUNT: usize = 1000;
const MAX_CONCURRENT_REQUESTS: usize = 8;

/// The API of one host.
#[derive(Clone, Debug)]
pub struct ApiClient {
    program: ForgeProgram,
}

impl ApiClient {
    /// Finds the program of `kind` and its login for `host`. It sends no request.
    pub fn open(kind: ForgeKind, host: &str) -> Result<Self> {
        Ok(Self { program: ForgeProgram::find_for_host(kind, host)? })
    }

    /// Sends `request`, and retries a read that fails transiently.
    ///
    /// A missing response, a rejected login, a server error and a rate limit are errors. Any other status is returned.
    pub fn send(&self, request: &ApiRequest) -> Result<ApiResponse> {
        let deadline = Deadline::from_timeout(RETRY_TIMEOUT);
        let mut delays = RETRY_DELAYS.into_iter();
        loop {
            let result = self.program.send_request(request);
            let minimum_delay = match &result {
                Ok(response) if response.is_rate_limited() => {
                    response.get_reset_delay().filter(|&delay| delay <= MAX_RESET_DELAY)
                }
                Ok(response) => (response.status >= 500).then_some(Duration::ZERO),
                Err(error) => (get_error_code(error) == FORGE_UNAVAILABLE).then_some(Duration::ZERO),
            };
            match minimum_delay.zip(delays.next()) {
                Some((minimum_delay, delay)) if request.is_read_only && !deadline.has_expired() => {
                    std::thread::sleep(delay.max(minimum_delay));
                }
                _ => return self.check_response(result?),
            }
        }
    }

    /// Fetches and deserializes `path`. A status other than 2xx is an error.
    pub fn fetch_json<T: DeserializeOwned>(&self, path: impl Into<String>) -> Result<T> {
        self.send(&ApiRequest::get(path))?.parse_json()
    }

    /// Fetches `path` as [`Self::fetch_json`] does, but returns `None` for the status 404.
    pub fn fetch_optional_json<T: DeserializeOwned>(&self, path: impl Into<String>) -> Result<Option<T>> {
        let response = self.send(&ApiRequest::get(path))?;
        if response.status == 404 { Ok(None) } else { response.parse_json().map(Some) }
    }

    /// Fetches every page of the JSON array at `path`, which should set the page size.
    pub fn fetch_all_pages<T: DeserializeOwned>(&self, path: impl Into<String>) -> Result<Vec<T>> {
        self.fetch_pages_with(&path.into(), ApiResponse::parse_json)
    }

    /// Fetches every page of the listing at `path`. `parse_page` returns the items of one response.
    pub fn fetch_pages_with<T>(
        &self,
        path: &str,
        parse_page: impl Fn(&ApiResponse) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let separator = if path.contains('?') { '&' } else { '?' };
        let mut items = Vec::new();
        for page in 1..=MAX_PAGE_COUNT {
            let response = self.send(&ApiRequest::get(format!("{path}{separator}page={page}")))?;
            let page_items = parse_page(&response)?;
            let is_empty = page_items.is_empty();
            items.extend(page_items);
            if is_empty || !response.has_next_page(items.len()) {
                return Ok(items);
            }
        }
        Err(Diagnostic::new(FORGE_REQUEST_FAILED, format!("`{path}` has more than {MAX_PAGE_COUNT} pages")).into())
    }

    fn check_response(&self, response: ApiResponse) -> Result<ApiResponse> {
        let diagnostic = if response.is_rate_limited() {
            let hint = match response.get_reset_delay() {
                Some(delay) => {
                    format!("run the command again after {}", Time::now().get_later_by(delay).format_local())
                }
                None => "run the command again in a few minutes".into(),
            };
            let message = format!("the rate limit is exhausted: {}", response.format_failure());
            Diagnostic::new(FORGE_RATE_LIMITED, message).with_hint(hint)
        } else if response.status == 401 {
            self.program.add_login_hint(Diagnostic::new(FORGE_LOGIN_REQUIRED, response.format_failure()))
        } else if response.status >= 500 {
            Diagnostic::new(FORGE_UNAVAILABLE, response.format_failure()).with_hint("run the command again later")
        } else {
            return Ok(response);
        };
        Err(diagnostic.into())
    }
}

/// Applies `function` to `items` on several threads, and keeps their order. No call starts after one has failed.
///
/// It does not use rayon, where waiting for a child would block a thread of the pool.
pub fn map_concurrently<T: Sync, U: Send>(items: &[T], function: impl Fn(&T) -> Result<U> + Sync) -> Result<Vec<U>> {
    let next_index = AtomicUsize::new(0);
    let process_items = || {
        let mut results = Vec::new();
        loop {
            let index = next_index.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { return results };
            let result = function(item).inspect_err(|_| next_index.store(items.len(), Ordering::Relaxed));
            results.push((index, result));
        }
    };
    let mut results = std::thread::scope(|scope| {
        let thread_count = items.len().min(MAX_CONCURRENT_REQUESTS);
        let threads: Vec<_> = (1..thread_count).map(|_| scope.spawn(process_items)).collect();
        let mut results = process_items();
        for thread in threads {
            results.extend(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
