//! Creates, edits, archives and clears cards. Moves between columns are in [`transition`].

use serde_json::Value;

use crate::board::card_store::ON_BOARD_CONDITION;
use crate::board::limits::MAX_STATUS_UPDATE_LENGTH;
use crate::board::log_event::{CREATED_PREFIX, DESCRIPTION_REWRITTEN_TEXT, STATUS_UPDATE_PREFIX};
use crate::board::patch::CardPatch;
use crate::board::{
    ASK_USER_HINT, AuditContext, Card, CardId, CardStatus, GateItem, OwnerType, WorkCommit, column, dependencies, log,
    transition,
};
use crate::common::error::{Diagnostic, INVALID_ARGUMENT, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::text::format_count;
use crate::context::events::insert_event;
use crate::db::ProjectDb;
use crate::git::refs::Branch;

define_error_codes! {
    /// An agent tried to reassign a card whose owner type is `human`.
    CARD_OWNED_BY_HUMAN: Refused,
    /// An agent other than a card's reviewer tried to change the reviewer.
    CARD_REVIEWER_CHANGE_DENIED: Refused,
    /// A card's owner and reviewer would be the same.
    CARD_OWNER_IS_REVIEWER: Usage,
}

/// Validates `card`, allocates its id and stores it. `override_doing_limit` allows its owner a second card in doing.
pub fn add_card(db: &ProjectDb, mut card: Card, audit: &AuditContext, override_doing_limit: bool) -> Result<Card> {
    card.normalize_and_validate()?;
    ensure_no_self_review(&card)?;
    db.run_transaction(|| {
        column::require_column(db, &card.status)?;
        card.id = CardId::allocate_next(db, card.get_agent_owner())?;
        let mut log_text = format!("{CREATED_PREFIX}{}", card.status);
        if !matches!(card.status, CardStatus::Backlog | CardStatus::Todo) {
            log_text += ", with no gate";
            card.author.clone_from(&card.owner);
        }
        if card.status == CardStatus::Doing {
            log_text += transition::check_doing_limit(db, &card, override_doing_limit)?;
            card.started_at = Some(audit.timestamp);
        }
        if let Some(owner) = &card.owner {
            log_text += &format!("; owner: {owner}");
        }
        dependencies::save_dependencies(db, &card, &[])?;
        card.record_change(db, audit, "created", &log_text)?;
        Ok(card)
    })
}

/// Applies `patch` to the stored card, and logs the fields that changed.
pub fn edit_card(db: &ProjectDb, id: &CardId, audit: &AuditContext, patch: CardPatch) -> Result<Card> {
    apply_card_edit(db, id, audit, |card| patch.apply_to(card))
}

/// Sets the card's own gate into the column `status`, or removes it if `items` is `None`.
pub fn set_card_gate(
    db: &ProjectDb,
    id: &CardId,
    audit: &AuditContext,
    status: CardStatus,
    items: Option<Vec<GateItem>>,
) -> Result<Card> {
    apply_card_edit(db, id, audit, |card| {
        match items {
            Some(items) => card.gates.insert(status, items),
            None => card.gates.remove(&status),
        };
    })
}

/// Loads, modifies, validates and saves a card in one transaction. `modify` must not change the id or the status.
pub(super) fn apply_card_edit(
    db: &ProjectDb,
    id: &CardId,
    audit: &AuditContext,
    modify: impl FnOnce(&mut Card),
) -> Result<Card> {
    db.run_transaction(|| {
        let original = Card::load_by_id(db, id)?;
        let mut card = original.clone();
        modify(&mut card);
        card.normalize_and_validate()?;
        if card == original {
            return Ok(card);
        }
        authorize_edit(&original, &card, audit)?;
        if card.depends_on != original.depends_on {
            dependencies::save_dependencies(db, &card, &original.depends_on)?;
            dependencies::ensure_no_cycle(db, id)?;
        }
        let log_text = describe_changes(&original, &card)?;
        card.captured &= card.description == original.description;
        card.record_change(db, audit, "edited", &log_text)?;
        Ok(card)
    })
}

fn authorize_edit(original: &Card, edited: &Card, audit: &AuditContext) -> Result<()> {
    let id = &original.id;
    let is_owner_changed = original.owner != edited.owner || original.owner_type != edited.owner_type;
    let is_reviewer_changed = original.reviewer != edited.reviewer;
    if is_owner_changed && original.owner_type == OwnerType::Human && !audit.is_by_user() {
        let message = format!("the owner type of {id} is `human`, so only the user can reassign it");
        return Err(Diagnostic::new(CARD_OWNED_BY_HUMAN, message).with_hint(ASK_USER_HINT).into());
    }
    if is_reviewer_changed
        && let Some(reviewer) = &original.reviewer
        && audit.is_by_agent()
        && !audit.is_by_actor(Some(reviewer))
    {
        let message = format!("only the user or `{reviewer}` can change the reviewer of {id}");
        return Err(Diagnostic::new(CARD_REVIEWER_CHANGE_DENIED, message).with_hint(ASK_USER_HINT).into());
    }
    if is_owner_changed || is_reviewer_changed {
        ensure_no_self_review(edited)?;
    }
    Ok(())
}

fn ensure_no_self_review(card: &Card) -> Result<()> {
    if let Some(owner) = &card.owner
        && let Some(reviewer) = &card.reviewer
        && owner.matches_ignore_case(reviewer.as_str())
    {
        let message = format!("`{owner}` cannot be both owner and reviewer");
        return Err(Diagnostic::new(CARD_OWNER_IS_REVIEWER, message).into());
    }
    Ok(())
}

/// Formats the log entry of an edit, which [`LogEvent`](crate::board::log_event::LogEvent) parses.
fn describe_changes(original: &Card, edited: &Card) -> Result<String> {
    let format_value = |value: &Value| match value {
        Value::Null => "none".into(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let old_fields = serde_json::to_value(original)?;
    let new_fields = serde_json::to_value(edited)?;
    let mut changes = Vec::new();
    for (field, new_value) in new_fields.as_object().into_iter().flatten() {
        let old_value = &old_fields[field];
        if old_value != new_value {
            changes.push(match field.as_str() {
                "description" => DESCRIPTION_REWRITTEN_TEXT.into(),
                _ => format!("{field}: {} -> {}", format_value(old_value), format_value(new_value)),
            });
        }
    }
    Ok(changes.join("; "))
}

/// Appends a status update to the card's log. Returns the number of characters that were truncated from `text`.
pub fn add_status_update(db: &ProjectDb, id: &CardId, audit: &AuditContext, text: &str) -> Result<usize> {
    let text = text.trim();
    if text.is_empty() {
        return Err(Diagnostic::new(INVALID_ARGUMENT, "the status update is empty").into());
    }
    let log_text: String = STATUS_UPDATE_PREFIX.chars().chain(text.chars().take(MAX_STATUS_UPDATE_LENGTH)).collect();
    db.run_transaction(|| Card::load_by_id(db, id)?.record_change(db, audit, "updated", &log_text))?;
    Ok(text.chars().count().saturating_sub(MAX_STATUS_UPDATE_LENGTH))
}

/// Records `work` as the card's commit, so that evidence about an earlier commit does not count.
///
/// A commit counts as the own work of only one card.
pub fn set_work_commit(db: &ProjectDb, id: &CardId, audit: &AuditContext, mut work: WorkCommit) -> Result<Card> {
    db.run_transaction(|| {
        let mut card = Card::load_by_id(db, id)?;
        let sql = "SELECT 1 FROM cards WHERE work IS NOT NULL AND work ->> 'commit' = ? AND work ->> 'own' AND id != ?";
        let belongs_to_other_card = db.query_optional_row(sql, (&work.commit, id), |_| Ok(()))?.is_some();
        work.own &= !belongs_to_other_card;
        let is_recorded =
            card.work.as_ref().is_some_and(|recorded| recorded.commit == work.commit && (recorded.own || !work.own));
        if !is_recorded {
            let log_text = format!("commit {} in workspace {}", work.commit.as_abbreviated(), work.workspace);
            card.work = Some(work);
            card.record_change(db, audit, "committed", &log_text)?;
        }
        Ok(card)
    })
}

/// Updates the cards that refer to a renamed workspace or its branch. Their `updated_at` does not change.
pub fn update_workspace_references(
    db: &ProjectDb,
    audit: &AuditContext,
    [old_name, new_name]: [&Name; 2],
    [old_branch, new_branch]: [&Branch; 2],
) -> Result<()> {
    let condition =
        "workspace = ?1 COLLATE NOCASE OR work ->> 'workspace' = ?1 COLLATE NOCASE OR work ->> 'target' = ?2";
    let update_name = |name: &mut Name| {
        if name.matches_ignore_case(old_name.as_str()) {
            name.clone_from(new_name);
        }
    };
    db.run_transaction(|| {
        for original in Card::select_where(db, condition, (old_name, old_branch))? {
            let mut card = original.clone();
            if let Some(name) = &mut card.workspace {
                update_name(name);
            }
            if let Some(work) = &mut card.work {
                update_name(&mut work.workspace);
                if work.target.as_ref() == Some(old_branch) {
                    work.target = Some(new_branch.clone());
                }
            }
            if card != original {
                card.save_row(db)?;
                let log_text = format!("workspace `{old_name}` was renamed to `{new_name}`");
                log::append_log_entry(db, &card.id, audit, &log_text)?;
            }
        }
        Ok(())
    })
}

/// Archives the cards `ids` in one transaction.
pub fn archive_cards(db: &ProjectDb, ids: &[CardId], audit: &AuditContext) -> Result<()> {
    db.run_transaction(|| {
        for id in ids {
            let mut card = Card::load_by_id(db, id)?;
            if card.archived_at.is_none() {
                card.archived_at = Some(audit.timestamp);
                card.record_change(db, audit, "archived", "archived")?;
            }
        }
        Ok(())
    })
}

/// Restores the archived or cleared cards `ids` in one transaction.
pub fn unarchive_cards(db: &ProjectDb, ids: &[CardId], audit: &AuditContext) -> Result<()> {
    db.run_transaction(|| {
        for id in ids {
            let mut card = Card::load_including_deleted(db, id)?;
            if card.archived_at.is_some() || card.deleted_at.is_some() {
                card.archived_at = None;
                card.deleted_at = None;
                card.record_change(db, audit, "unarchived", "unarchived")?;
            }
        }
        Ok(())
    })
}

/// Hides the cards in done from every view, and returns their ids. Their rows are kept.
pub fn clear_done_cards(db: &ProjectDb, audit: &AuditContext) -> Result<Vec<CardId>> {
    db.run_transaction(|| {
        let sql =
            format!("UPDATE cards SET deleted_at = ? WHERE status = 'done' AND {ON_BOARD_CONDITION} RETURNING id");
        let ids: Vec<CardId> = db.query_rows(&sql, [audit.timestamp], |row| row.get(0))?;
        for id in &ids {
            log::append_log_entry(db, id, audit, "cleared")?;
        }
        insert_event(db, "board.cleared", audit.actor.as_str(), &format_count(ids.len(), "card"))?;
        Ok(ids)
    })
}
