//! Checks the structure of `src/` by reading it: imports, module boundaries, doc comments and error codes.

mod boundaries;
mod error_codes;
mod import_graph;
mod imports;
mod source_files;
