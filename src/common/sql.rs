//! Conversions between Rust types and SQLite columns.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Stores a type as its `Display` text, and parses it with `FromStr` when it is read.
macro_rules! text_column {
    ($name:ty) => {
        impl rusqlite::ToSql for $name {
            fn to_sql(&self, parameter: rusqlite::types::Assign) -> rusqlite::Result<()> {
                parameter.assign_transient_text(self.to_string())
            }
        }

        impl rusqlite::types::FromSql for $name {
            fn column_result(value: rusqlite::types::ValueRef<'_>) -> rusqlite::types::FromSqlResult<Self> {
                value.as_str()?.parse().map_err(rusqlite::types::FromSqlError::other)
            }
        }
    };
}
pub(crate) use text_column;

/// A path that is stored as a blob, because it need not be UTF-8.
pub struct StoredPath<P = PathBuf>(pub P);

impl<P: AsRef<Path>> ToSql for StoredPath<P> {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        parameter.assign_transient_blob(self.0.as_ref().as_os_str().as_bytes())
    }
}

impl FromSql for StoredPath {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Ok(Self(OsStr::from_bytes(value.as_bytes()?).into()))
    }
}

/// A value that is stored as JSON text.
pub struct JsonColumn<T>(pub T);

impl<T: Serialize> ToSql for JsonColumn<T> {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        let json =
            serde_json::to_string(&self.0).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
        parameter.assign_transient_text(json)
    }
}

impl<T: DeserializeOwned> FromSql for JsonColumn<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_slice(value.as_bytes()?).map(Self).map_err(FromSqlError::other)
    }
}
