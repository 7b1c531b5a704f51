//! Errors with a stable code, an exit status and a hint.
//!
//! An error is an [`anyhow::Error`]. One that users or callers need to identify has a [`Diagnostic`] in its chain.

use std::borrow::Cow;
use std::fmt;

pub use anyhow::{Context, Error, Result};
use serde::{Deserialize, Serialize};

/// The class of an error. Its value is the exit status of the command, and it serves no other purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorKind {
    Failed = 1,
    Usage = 2,
    /// A guard refused the operation, and nothing was changed.
    Refused = 3,
    /// A timeout expired, or the outcome is unknown.
    Unconfirmed = 4,
    Interrupted = 130,
}

/// The stable identifier of one cause of errors. Declare it with [`define_error_codes`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ErrorCode {
    pub name: Cow<'static, str>,
    pub kind: ErrorKind,
}

/// Declares [`ErrorCode`] constants. Each doc comment is one line, and is the code's entry in `docs/errors.md`.
macro_rules! define_error_codes {
    ($(#[$doc:meta] $name:ident: $kind:ident,)*) => {$(
        #[$doc]
        pub const $name: $crate::common::error::ErrorCode = $crate::common::error::ErrorCode {
            name: std::borrow::Cow::Borrowed(stringify!($name)),
            kind: $crate::common::error::ErrorKind::$kind,
        };
    )*};
}
pub(crate) use define_error_codes;

define_error_codes! {
    /// A system call, a database or another program failed, and no more specific code applies.
    OPERATION_FAILED: Failed,
    /// An argument or a combination of options is invalid.
    INVALID_ARGUMENT: Usage,
    /// Ctrl-C or a termination signal interrupted the command.
    INTERRUPTED: Interrupted,
}

/// An error or a warning as users and scripts see it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Diagnostic {
    pub code: ErrorCode,
    pub message: String,
    /// What to do about it, usually a command to run.
    pub hint: Option<String>,
}

impl Diagnostic {
    /// Creates a diagnostic without a hint.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: None }
    }

    /// Converts any error, with its whole chain of context as the message.
    pub fn from_error(error: &Error) -> Self {
        Self { code: get_error_code(error), message: format!("{error:#}"), hint: get_error_hint(error).map(Into::into) }
    }

    /// Sets the hint.
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}

/// Returns the code of the [`Diagnostic`] in `error`, or [`OPERATION_FAILED`] if it has none.
pub fn get_error_code(error: &Error) -> ErrorCode {
    error.downcast_ref::<Diagnostic>().map_or(OPERATION_FAILED, |diagnostic| diagnostic.code.clone())
}

/// Returns the hint of the [`Diagnostic`] in `error`.
pub fn get_error_hint(error: &Error) -> Option<&str> {
    error.downcast_ref::<Diagnostic>()?.hint.as_deref()
}
