//! Loads the source files, without their test modules.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use walkdir::WalkDir;

pub static SOURCE_FILES: LazyLock<Vec<SourceFile>> = LazyLock::new(load_source_files);

pub struct SourceFile {
    /// The path relative to `src/`.
    pub path: String,
    /// The module path without `crate`. It is empty for `lib.rs`.
    pub module_path: Vec<String>,
    /// The text up to the first inline test module.
    pub text: String,
    /// `text` without comments, string literals and test-only module declarations.
    pub code: String,
}

impl SourceFile {
    pub fn new(path: &str, text: &str) -> Self {
        static TEST_MODULE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?m)^#\[cfg\((all\()?test\b.*\n(pub\S* )?mod \w+ \{").unwrap());
        static NON_CODE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r##"(?s)//[^\n]*|'\\?"'|\br#".*?"#|\br"[^"]*"|"(\\.|[^"\\])*"|#\[cfg\(test\)\]\n[^\n]*;"##)
                .unwrap()
        });
        let text = TEST_MODULE.find(text).map_or(text, |test_module| &text[..test_module.start()]);
        let segments = path.trim_end_matches(".rs").split('/');
        Self {
            path: path.into(),
            module_path: segments.filter(|segment| !matches!(*segment, "mod" | "lib")).map(Into::into).collect(),
            text: text.into(),
            code: NON_CODE.replace_all(text, " ").into_owned(),
        }
    }

    /// Returns the name of the directory directly under `src/`.
    pub fn get_top_module(&self) -> &str {
        self.module_path.first().map_or("", String::as_str)
    }
}

pub fn get_project_path(relative_path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative_path)
}

fn load_source_files() -> Vec<SourceFile> {
    let root = get_project_path("src");
    let mut texts = Vec::new();
    for entry in WalkDir::new(&root).sort_by_file_name() {
        let entry = entry.unwrap();
        let path = entry.path().strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
        if path.ends_with(".rs") && path.contains('/') {
            texts.push((path, std::fs::read_to_string(entry.path()).unwrap()));
        }
    }
    let test_declaration = Regex::new(r"#\[cfg\(test\)\]\n(?:pub\S* )?mod (\w+);").unwrap();
    let mut test_modules = Vec::new();
    for (path, text) in &texts {
        for declaration in test_declaration.captures_iter(text) {
            test_modules.push([SourceFile::new(path, "").module_path, vec![declaration[1].to_owned()]].concat());
        }
    }
    let files = texts.iter().map(|(path, text)| SourceFile::new(path, text));
    files.filter(|file| !test_modules.iter().any(|test_module| file.module_path.starts_with(test_module))).collect()
}
