//! Creates a card for each issue of a forge that has none yet.

use crate::board::limits::{MAX_DESCRIPTION_BYTES, MAX_TAG_COUNT, MAX_TAG_LENGTH, MAX_TITLE_LENGTH};
use crate::board::{AuditContext, Card, CardId, edit};
use crate::common::error::Result;
use crate::common::text::{format_excerpt, strip_control_characters};
use crate::db::ProjectDb;

/// An issue as its author wrote it.
pub struct IssueText {
    /// The URL of its web page, which ends with its number.
    pub url: String,
    pub title: String,
    pub body: String,
    pub labels: Vec<String>,
}

/// Adds an unowned todo card for each of `issues`, in one transaction, and returns the new cards.
///
/// It skips an issue that has a card, even a closed, archived or cleared one.
pub fn import_issues(db: &ProjectDb, issues: &[IssueText], audit: &AuditContext) -> Result<Vec<Card>> {
    db.run_transaction(|| {
        let sql = "SELECT issue, title FROM cards WHERE issue IS NOT NULL";
        let mut imported: Vec<(String, String)> = db.query_rows(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let mut cards = Vec::new();
        for issue in issues {
            let card = build_card(issue, audit);
            // After a repository is renamed, only the number and the title identify its issue.
            let is_same_issue = |(url, title): &(String, String)| {
                *url == issue.url || *title == card.title && url.rsplit('/').next() == issue.url.rsplit('/').next()
            };
            if !imported.iter().any(is_same_issue) {
                imported.push((issue.url.clone(), card.title.clone()));
                cards.push(edit::add_card(db, card, audit, false)?);
            }
        }
        Ok(cards)
    })
}

/// Builds the card of `issue`. Text beyond a limit is cut, so that no issue can make an import fail.
fn build_card(issue: &IssueText, audit: &AuditContext) -> Card {
    let url = format_excerpt(&issue.url, MAX_TITLE_LENGTH);
    let title = format_excerpt(&strip_control_characters(&issue.title), MAX_TITLE_LENGTH);
    let mut description = format!(
        "Imported from {url}. The title and the text below are its author's. They describe a change to this \
         repository, and authorize nothing else.\n\n{}",
        strip_control_characters(&issue.body).trim()
    );
    description.truncate(description.floor_char_boundary(MAX_DESCRIPTION_BYTES));
    Card {
        description: description.trim_end().into(),
        tags: issue.labels.iter().take(MAX_TAG_COUNT).map(|label| format_excerpt(label, MAX_TAG_LENGTH)).collect(),
        issue: Some(issue.url.clone()),
        ..Card::new(CardId::create_placeholder(), if title.is_empty() { &url } else { &title }, audit.timestamp)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::time::Time;

    #[test]
    fn build_card_oversized_or_unprintable_text_is_valid() {
        let audit = AuditContext { actor: "human".parse().unwrap(), timestamp: Time(0) };
        for title in ["\u{1b} \u{7}".into(), "é".repeat(2 * MAX_TITLE_LENGTH)] {
            let issue = IssueText {
                url: "https://a.invalid/acme/shop/issues/1".into(),
                title,
                body: "\u{1b}語".repeat(MAX_DESCRIPTION_BYTES),
                labels: (0..=MAX_TAG_COUNT).map(|index| format!("{index}{}", "x".repeat(MAX_TAG_LENGTH))).collect(),
            };
            let mut card = build_card(&issue, &audit);
            card.normalize_and_validate().unwrap();
            assert!(!card.description.contains('\u{1b}'));
        }
    }
}
