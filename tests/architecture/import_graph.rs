//! Computes which source files use items of which others.
//!
//! A use of a re-exported item is an edge to the file that defines it. `mod` and `pub use` alone are not edges.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::source_files::SourceFile;

/// The nodes that each node depends on.
pub type Graph<'a> = BTreeMap<&'a str, BTreeSet<&'a str>>;
/// The segments of a path, without `crate`.
type ItemPath = Vec<String>;

static USE_DECLARATION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^\s*(pub\S* )?use ([^;]+);").unwrap());
static MOD_DECLARATION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\bmod (\w+);").unwrap());
static PATH_EXPRESSION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?:^|[^\w:])(\w+(?:::\w+)*)").unwrap());

/// Builds the graph of `files`, whose nodes are their paths.
pub fn build_file_graph(files: &[SourceFile]) -> Graph<'_> {
    let scopes: BTreeMap<_, _> = files.iter().map(|file| (&file.module_path[..], (file, read_scope(file)))).collect();
    let find_defining_file = |mut path: ItemPath| loop {
        let length = (1..=path.len()).rfind(|&length| scopes.contains_key(&path[..length]))?;
        let (file, scope) = &scopes[&path[..length]];
        match scope.get(path.get(length)?) {
            Some(reexported) if reexported[..] != path[..=length] => path = reexported.clone(),
            _ => return Some(file.path.as_str()),
        }
    };
    let mut graph = Graph::new();
    for (file, scope) in scopes.values() {
        let body = USE_DECLARATION.replace_all(&file.code, "");
        let body = MOD_DECLARATION.replace_all(&body, "");
        let expressions = PATH_EXPRESSION.captures_iter(&body).map(|captures| captures.get(1).unwrap().as_str());
        let used_paths = expressions.filter_map(|expression| resolve_path(file, scope, expression));
        let dependencies = used_paths.filter_map(find_defining_file).filter(|path| *path != file.path);
        graph.insert(&file.path, dependencies.collect());
    }
    graph
}

/// Collapses a graph of files into the graph of the directories directly under `src/`.
pub fn build_module_graph<'a>(file_graph: &Graph<'a>) -> Graph<'a> {
    let get_module = |path: &'a str| path.split('/').next().unwrap();
    let mut graph = Graph::new();
    for (file, dependencies) in file_graph {
        let module = get_module(file);
        let other_modules = dependencies.iter().map(|path| get_module(path)).filter(|other| *other != module);
        graph.entry(module).or_default().extend(other_modules);
    }
    graph
}

/// Returns the nodes of one cycle in order, or `None` if `graph` is acyclic.
pub fn find_cycle<'a>(graph: &Graph<'a>) -> Option<Vec<&'a str>> {
    // Removing nodes without dependencies leaves only the nodes from which a cycle is reachable.
    let mut remaining = graph.clone();
    while let Some(leaf) = remaining.iter().find(|(_, edges)| edges.is_empty()).map(|(node, _)| *node) {
        remaining.remove(leaf);
        remaining.values_mut().for_each(|edges| _ = edges.remove(leaf));
    }
    let mut path = vec![*remaining.keys().next()?];
    loop {
        let next = *remaining[path.last()?].first()?;
        if let Some(index) = path.iter().position(|node| *node == next) {
            return Some(path.split_off(index));
        }
        path.push(next);
    }
}

/// Maps each name that `file` imports from this crate, or declares as a module, to its absolute path.
fn read_scope(file: &SourceFile) -> BTreeMap<String, ItemPath> {
    let mut scope = BTreeMap::new();
    for declaration in MOD_DECLARATION.captures_iter(&file.code) {
        let name = declaration[1].to_owned();
        scope.insert(name.clone(), [&file.module_path[..], &[name]].concat());
    }
    for declaration in USE_DECLARATION.captures_iter(&file.code) {
        for import in expand_use_tree(&declaration[2]) {
            let (path, alias) = import.split_once(" as ").map_or((&*import, None), |(path, alias)| (path, Some(alias)));
            if let Some(path) = resolve_path(file, &scope, path.trim_end_matches("::self")) {
                scope.insert(alias.unwrap_or(path.last().unwrap()).to_owned(), path);
            }
        }
    }
    scope
}

/// Expands `a::{b, c::{d, e}}` to `a::b`, `a::c::d` and `a::c::e`.
fn expand_use_tree(tree: &str) -> Vec<String> {
    let mut paths = Vec::new();
    let mut prefixes = Vec::new();
    for token in tree.split_inclusive(['{', '}', ',']) {
        let text = token.trim_end_matches(['{', '}', ',']).trim();
        if token.ends_with('{') {
            prefixes.push(text);
        } else if !text.is_empty() {
            paths.push(prefixes.concat() + text);
        }
        if token.ends_with('}') {
            prefixes.pop();
        }
    }
    paths
}

/// Returns the absolute form of `path` as written in `file`, or `None` if it is a local or an external item.
fn resolve_path(file: &SourceFile, scope: &BTreeMap<String, ItemPath>, path: &str) -> Option<ItemPath> {
    let mut segments = path.split("::");
    let mut resolved = match segments.next()? {
        "crate" => Vec::new(),
        "self" => file.module_path.clone(),
        "super" => file.module_path.split_last()?.1.to_vec(),
        name => scope.get(name)?.clone(),
    };
    for segment in segments {
        match segment {
            "super" => _ = resolved.pop(),
            name => resolved.push(name.into()),
        }
    }
    Some(resolved)
}
