//! The imports that each module may have, and the absence of cycles.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use crate::import_graph::{build_file_graph, build_module_graph, find_cycle};
use crate::source_files::{SOURCE_FILES, SourceFile, get_project_path};

/// Reads the module table of `docs/architecture.md`, so that the page and the code cannot disagree.
fn read_allowed_imports() -> BTreeMap<String, BTreeSet<String>> {
    let page = std::fs::read_to_string(get_project_path("docs/architecture.md")).unwrap();
    let row = Regex::new(r"(?m)^\| `(\w+)/` \|[^|]*\|([^|]*)\|$").unwrap();
    let module_name = Regex::new(r"`(\w+)`").unwrap();
    let mut allowed = BTreeMap::<String, BTreeSet<String>>::new();
    for cells in row.captures_iter(&page) {
        let mut imports = BTreeSet::from(["common".to_owned()]);
        for name in module_name.captures_iter(&cells[2]) {
            imports.insert(name[1].to_owned());
            if cells[2].contains(&format!("`{}` and its imports", &name[1])) {
                imports.extend(allowed[&name[1]].clone());
            }
        }
        allowed.insert(cells[1].to_owned(), imports);
    }
    allowed
}

#[test]
fn modules_import_only_what_architecture_page_allows() {
    let allowed = read_allowed_imports();
    let file_graph = build_file_graph(&SOURCE_FILES);
    assert_eq!(Vec::from_iter(build_module_graph(&file_graph).keys()), Vec::from_iter(allowed.keys()));
    let get_module = |path: &str| path.split('/').next().unwrap().to_owned();
    let mut violations = Vec::new();
    for (file, dependencies) in &file_graph {
        let module = get_module(file);
        let is_forbidden = |path: &&&str| get_module(path) != module && !allowed[&module].contains(&get_module(path));
        violations.extend(dependencies.iter().filter(is_forbidden).map(|path| format!("{file} imports {path}")));
    }
    assert_eq!(violations, [""; 0]);
}

#[test]
fn modules_have_no_import_cycle() {
    assert_eq!(find_cycle(&build_module_graph(&build_file_graph(&SOURCE_FILES))), None);
}

#[test]
fn files_have_no_import_cycle() {
    assert_eq!(find_cycle(&build_file_graph(&SOURCE_FILES)), None);
}

#[test]
fn find_cycle_each_import_form_is_detected() {
    for text in [
        "use crate::a::{self, one::{One, Other}}; fn f(_: One) {}",
        "use crate::a::one as renamed; fn f(_: renamed::One) {}",
        "use crate::a::One; fn f(_: One) {}",
        "fn f() { format!(\"{}\", super::one::One) }",
    ] {
        let files = [
            SourceFile::new("a/mod.rs", "mod one;\nmod two;\npub use one::One;"),
            SourceFile::new("a/one.rs", "pub struct One(crate::a::two::Two);"),
            SourceFile::new("a/two.rs", text),
        ];
        assert_eq!(find_cycle(&build_file_graph(&files)), Some(vec!["a/one.rs", "a/two.rs"]), "{text}");
    }
}

#[test]
fn find_cycle_comments_strings_and_tests_are_ignored() {
    let text =
        "// crate::a::One\nconst A: &str = \"crate::a::One\";\n#[cfg(test)]\nmod tests {\nfn f(_: crate::a::One) {}}";
    let files = [SourceFile::new("a/mod.rs", "pub struct One(crate::b::Two);"), SourceFile::new("b/mod.rs", text)];
    assert_eq!(find_cycle(&build_file_graph(&files)), None);
}
