//! Composes the title and the body of a new pull request.

use std::path::Path;

use crate::check::results::CheckRecord;
use crate::common::error::Result;
use crate::common::text::format_excerpt;
use crate::forge::types::ForgeKind;
use crate::git::Git;
use crate::git::refs::CommitId;

/// The lowest limit of the forges, which is Gitea's, is 255 characters with the prefix of a draft.
const MAX_TITLE_LENGTH: usize = 200;
/// GitHub accepts 65,536 characters, which leaves room for the template and the evidence.
const MAX_SUMMARY_LENGTH: usize = 30_000;
const MAX_TEMPLATE_LENGTH: usize = 20_000;
/// The paths of a template, in lower case and in order of preference.
const TEMPLATE_PATHS: [&str; 7] = [
    ".forgejo/pull_request_template.md",
    ".gitea/pull_request_template.md",
    ".gitlab/merge_request_templates/default.md",
    ".github/pull_request_template.md",
    "pull_request_template.md",
    "docs/pull_request_template.md",
    ".github/pull_request_template.txt",
];
const SUMMARY_HEADING_WORDS: [&str; 5] = ["summary", "description", "what", "overview", "changes"];
const EVIDENCE_HEADING_WORDS: [&str; 6] = ["test", "tests", "tested", "testing", "verification", "evidence"];

/// What a pull request says about the card of its workspace.
#[derive(Clone, Debug)]
pub struct CardDescription {
    pub title: String,
    pub description: String,
    /// The web page of the issue that the card was imported from.
    pub issue_url: Option<String>,
}

/// The inputs of a title and a body.
pub(super) struct DescriptionSources<'a> {
    pub forge_kind: ForgeKind,
    /// `OWNER/NAME` of the pull request's repository.
    pub repository_path: &'a str,
    pub card: Option<&'a CardDescription>,
    /// Oldest first.
    pub commit_messages: Vec<String>,
    pub evidence: Option<String>,
    pub template: Option<String>,
}

impl DescriptionSources<'_> {
    /// Returns the card's title, or else the subject of the first commit.
    pub fn compose_title(&self) -> Option<String> {
        let first_subject = self.commit_messages.iter().find_map(|message| message.lines().next());
        let title = self.card.map(|card| card.title.as_str()).or(first_subject)?;
        Some(format_excerpt(title, MAX_TITLE_LENGTH))
    }

    /// Returns the template with the summary and the evidence under its matching headings.
    pub fn compose_body(&self) -> String {
        let mut body = self.template.as_deref().map(strip_front_matter).unwrap_or_default().trim().to_owned();
        let evidence = self.escape_commands(self.evidence.as_deref().unwrap_or_default());
        let summary = self.escape_commands(&self.compose_summary());
        // Both positions refer to the template, so the later one is filled first.
        let mut insertions = [
            (find_heading_end(&body, &SUMMARY_HEADING_WORDS).unwrap_or(0), summary),
            (find_heading_end(&body, &EVIDENCE_HEADING_WORDS).unwrap_or(body.len()), evidence),
        ];
        insertions.sort_by_key(|(offset, _)| *offset);
        for (offset, text) in insertions.iter().rev().filter(|(_, text)| !text.is_empty()) {
            body = join_paragraphs([&body[..*offset], text, &body[*offset..]]);
        }
        // At the start, no unclosed code block or comment can hide the reference from the forge.
        let issue_url = self.card.and_then(|card| card.issue_url.as_deref());
        join_paragraphs([&issue_url.map(|url| self.format_closing_reference(url)).unwrap_or_default(), &body])
    }

    fn compose_summary(&self) -> String {
        let commits = match &self.commit_messages[..] {
            [message] if self.card.is_none() => message.split_once('\n').unwrap_or_default().1.to_owned(),
            messages => messages.iter().map(|message| format_commit_item(message)).collect(),
        };
        let summary = join_paragraphs([self.card.map_or("", |card| &card.description), &commits]);
        truncate_text(&summary, MAX_SUMMARY_LENGTH)
    }

    fn format_closing_reference(&self, issue_url: &str) -> String {
        let (directory, number) = issue_url.rsplit_once('/').unwrap_or_default();
        let is_same_repository =
            directory.to_lowercase().contains(&format!("/{}/", self.repository_path.to_lowercase()));
        match number.parse::<u64>() {
            Ok(number) if is_same_repository => format!("Closes #{number}"),
            _ => format!("Closes {}", format_excerpt(issue_url, MAX_TITLE_LENGTH)),
        }
    }

    /// GitLab executes a line such as `/merge` in a description, with the user's permissions.
    fn escape_commands(&self, text: &str) -> String {
        let is_command = |line: &str| self.forge_kind == ForgeKind::GitLab && line.trim_start().starts_with('/');
        let escape_line = |line: &str| if is_command(line) { line.replacen('/', "\\/", 1) } else { line.to_owned() };
        text.replace("\r\n", "\n").replace('\r', "\n").split_inclusive('\n').map(escape_line).collect()
    }
}

/// Formats the result of a check as Markdown. It omits the output, which can contain secrets.
pub(super) fn format_check_evidence(check: &CheckRecord) -> String {
    let result = match check.exit_status {
        0 => "passed".into(),
        status => format!("failed with exit status {status}"),
    };
    let command = format_excerpt(&check.command, MAX_TITLE_LENGTH);
    format!("The check `` {command} `` {result} on {}.", check.commit.as_abbreviated())
}

/// Reads the repository's template for pull requests from `commit`.
pub(super) fn read_template(git: &Git, commit: &CommitId) -> Result<Option<String>> {
    let directories = [".", ".forgejo/", ".gitea/", ".gitlab/merge_request_templates/", ".github/", "docs/"];
    let paths = git.list_directory_entries(commit, &directories)?;
    let find_path = |expected: &&str| paths.iter().find(|path| path.as_os_str().eq_ignore_ascii_case(expected));
    let path: Option<&Path> = TEMPLATE_PATHS.iter().find_map(find_path).map(AsRef::as_ref);
    path.map(|path| Ok(truncate_text(&git.read_tree_file(commit, path)?, MAX_TEMPLATE_LENGTH))).transpose()
}

fn format_commit_item(message: &str) -> String {
    let indent_line = |line: &str| if line.is_empty() { "\n".into() } else { format!("  {line}\n") };
    let item: String = message.trim().lines().map(indent_line).collect();
    format!("- {}", item.trim_start())
}

fn strip_front_matter(template: &str) -> &str {
    template.strip_prefix("---\n").and_then(|text| text.split_once("\n---\n")).map_or(template, |(_, text)| text)
}

/// Returns the offset after the first heading that has one of `words`. A heading in an HTML comment does not count.
fn find_heading_end(template: &str, words: &[&str]) -> Option<usize> {
    let mut offset = 0;
    for line in template.split_inclusive('\n') {
        offset += line.len();
        let is_in_comment = template[..offset].rfind("<!--") > template[..offset].rfind("-->");
        let has_word = line.to_lowercase().split(|c: char| !c.is_alphabetic()).any(|word| words.contains(&word));
        if line.starts_with('#') && has_word && !is_in_comment {
            return Some(offset);
        }
    }
    None
}

fn join_paragraphs<const COUNT: usize>(paragraphs: [&str; COUNT]) -> String {
    let paragraphs = paragraphs.into_iter().map(|text| text.trim_matches(['\r', '\n']));
    paragraphs.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn truncate_text(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(max_bytes)]) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_sources<'a>(card: Option<&'a CardDescription>, messages: &[&str]) -> DescriptionSources<'a> {
        DescriptionSources {
            forge_kind: ForgeKind::GitHub,
            repository_path: "team/shop",
            card,
            commit_messages: messages.iter().map(|message| message.to_string()).collect(),
            evidence: None,
            template: None,
        }
    }

    #[test]
    fn compose_body_with_one_commit_uses_its_subject_and_body() {
        let sources = build_sources(None, &["Add login\n\nIt was missing.\n"]);
        assert_eq!(sources.compose_title().unwrap(), "Add login");
        assert_eq!(sources.compose_body(), "It was missing.");
    }

    #[test]
    fn compose_body_with_template_fills_its_sections() {
        let card = CardDescription {
            title: "Login".into(),
            description: "Users need it.".into(),
            issue_url: Some("https://a.test/team/shop/issues/7".into()),
        };
        let sources = DescriptionSources {
            evidence: Some("It passed.".into()),
            template: Some("---\nname: x\n---\n<!--\n# Test\n-->\n## Summary\n\n## Testing\n\n- [ ] Docs\n".into()),
            ..build_sources(Some(&card), &["Add the form\n\nWith tests.\n", "Fix it\n"])
        };
        assert_eq!(sources.compose_title().unwrap(), "Login");
        assert_eq!(
            sources.compose_body(),
            "Closes #7\n\n<!--\n# Test\n-->\n## Summary\n\nUsers need it.\n\n- Add the form\n\n  With tests.\n- Fix it\n\n\
             ## Testing\n\nIt passed.\n\n- [ ] Docs"
        );
    }

    #[test]
    fn compose_body_with_issue_of_other_repository_closes_it_by_url() {
        let issue_url = Some("https://a.test/team/plans/issues/7".into());
        let card = CardDescription { title: "Login".into(), description: String::new(), issue_url };
        assert_eq!(build_sources(Some(&card), &[]).compose_body(), "Closes https://a.test/team/plans/issues/7");
    }

    #[test]
    fn compose_body_on_gitlab_escapes_quick_actions() {
        let sources = DescriptionSources { forge_kind: ForgeKind::GitLab, ..build_sources(None, &["Add\n\n/merge\n"]) };
        assert_eq!(sources.compose_body(), "\\/merge");
    }
}
