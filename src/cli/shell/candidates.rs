//! Connects each argument that takes the name of an existing object to its completion candidates.

use clap::{Arg, Command};
use clap_complete::{ArgValueCandidates, CompletionCandidate};

use crate::cli::context::CliContext;
use crate::cli::global_options::GlobalOptions;
use crate::common::error::Result;
use crate::common::text::format_excerpt;
use crate::service::completion::{Candidate, CandidateKind, ListCandidatesRequest, list_candidates};

const MAX_DESCRIPTION_LENGTH: usize = 60;

/// Attaches candidates to the arguments of `root_command` and its descendants. They are queried only on demand.
pub fn attach_candidates(root_command: Command) -> Command {
    attach_candidates_at_path(root_command, &[])
}

/// Attaches candidates to `command`, which the subcommand names in `path` select, and to its descendants.
fn attach_candidates_at_path(command: Command, path: &[&str]) -> Command {
    let command = command.mut_args(|argument| match classify_argument(path, &argument) {
        // An error message would corrupt the command line that is being edited.
        Some(kind) => argument.add(ArgValueCandidates::new(move || query_candidates(kind).unwrap_or_default())),
        None => argument,
    });
    command.mut_subcommands(|subcommand| {
        let name = subcommand.get_name().to_owned();
        attach_candidates_at_path(subcommand, &[path, &[&name]].concat())
    })
}

/// Returns what `argument` names, from its command's `path`, its long option and its value name.
fn classify_argument(path: &[&str], argument: &Arg) -> Option<CandidateKind> {
    let value_name = argument.get_value_names().and_then(|names| names.first()).map_or("", |name| name.as_str());
    Some(match (path, argument.get_long(), value_name) {
        (_, Some("project"), _) | (["project", "remove"], None, _) => CandidateKind::Project,
        (_, Some("workspace"), _) | (_, None, "WORKSPACE") | (["tab" | "env" | "script", "list"], None, _) => {
            CandidateKind::Workspace
        }
        (_, _, "ASSISTANT") => CandidateKind::Assistant,
        (_, Some("base" | "head" | "branch" | "commit"), _) => CandidateKind::Branch,
        (_, Some("as" | "owner" | "reviewer" | "worker" | "from" | "to" | "inbox"), _)
        | (["mail", _], None, "TO" | "NAME") => CandidateKind::Identity,
        (["workspace", "new" | "import"], ..) => return None,
        (["workspace", "undo" | "trash"], None, "NAME") => CandidateKind::RemovedWorkspace,
        (["workspace", "restore"], None, "NAME") => CandidateKind::RestorableWorkspace,
        (["config", _], None, "KEY") => CandidateKind::Setting,
        (["workspace" | "pr", _], None, "NAME") => CandidateKind::Workspace,
        (["agent", _], None, "NAME") => CandidateKind::Agent,
        (["tab", _], None, "TAB") => CandidateKind::Tab,
        (["board", _], _, "ID") => CandidateKind::Card,
        (["board", _], _, "STATUS") => CandidateKind::Column,
        _ => return None,
    })
}

/// Returns the candidates of `kind` in the scope that the incomplete command line selects.
fn query_candidates(kind: CandidateKind) -> Result<Vec<CompletionCandidate>> {
    // The shell passes the words of the command line as this process's arguments.
    let words: Vec<String> = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    let context = CliContext::without_warnings(GlobalOptions {
        directory: find_option_value(&words, "-C").map(Into::into),
        project: find_option_value(&words, "--project"),
        ..GlobalOptions::default()
    })?;
    let workspace = find_option_value(&words, "--workspace").or_else(|| find_option_value(&words, "-w"));
    let candidates = list_candidates(&context, ListCandidatesRequest { kind, workspace })?;
    Ok(candidates.into_iter().map(convert_candidate).collect())
}

/// Returns the last value of `option` in `words`. The final word is ignored, because it is the one being completed.
fn find_option_value(words: &[String], option: &str) -> Option<String> {
    let (_, complete_words) = words.split_last()?;
    complete_words.array_windows().rfind(|[name, _]| name == option).map(|[_, value]| value.clone())
}

fn convert_candidate(Candidate { value, description }: Candidate) -> CompletionCandidate {
    let help = description.map(|description| format_excerpt(&description, MAX_DESCRIPTION_LENGTH).into());
    CompletionCandidate::new(value).help(help)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find_project_option(line: &str) -> Option<String> {
        find_option_value(&Vec::from_iter(line.split(' ').map(String::from)), "--project")
    }

    #[test]
    fn find_option_value_with_repeated_option_returns_last_value() {
        assert_eq!(find_project_option("inspan --project a --project b cd x").as_deref(), Some("b"));
    }

    #[test]
    fn find_option_value_with_value_being_completed_returns_none() {
        assert_eq!(find_project_option("inspan --project sh"), None);
    }
}
