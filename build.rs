//! Lists the assistants' profiles for `agent::profile` to embed, so that adding an assistant is adding one file.

use std::path::Path;
use std::{env, fs, io};

const PROFILES: &str = "src/agent/profile/profiles";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={PROFILES}");
    let mut entries = Vec::new();
    for file in fs::read_dir(PROFILES)? {
        let file = file?.file_name().to_string_lossy().into_owned();
        if let Some(name) = file.strip_suffix(".toml").filter(|name| *name != "generic" && !name.starts_with('.')) {
            let path = format!("/{PROFILES}/{file}");
            entries.push(format!(r#"({name:?}, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), {path:?})))"#));
        }
    }
    entries.sort();
    let out_dir = env::var_os("OUT_DIR").ok_or_else(|| io::Error::other("cargo did not set OUT_DIR"))?;
    fs::write(Path::new(&out_dir).join("profiles.rs"), format!("&[{}]", entries.join(",\n")))
}
