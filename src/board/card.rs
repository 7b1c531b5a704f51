//! The card record and the validation of its fields.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::board::limits::{LOWEST_PRIORITY, MAX_DESCRIPTION_BYTES, MAX_TAG_COUNT, MAX_TAG_LENGTH, MAX_TITLE_LENGTH};
use crate::board::tags::{compute_effective_priority, has_tag};
use crate::board::{CardId, CardStatus, GateItem, NEEDS_YOU_TAG};
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::sql::text_column;
use crate::common::text::{format_byte_size, format_excerpt};
use crate::common::time::Time;
use crate::context::caller::HUMAN_NAME;
use crate::git::refs::{Branch, CommitId};

define_error_codes! {
    /// A card's title is empty, or one of its fields exceeds a limit.
    INVALID_CARD_FIELD: Usage,
}

/// The kind of work that a card describes, which selects its built-in gates.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum CardType {
    #[default]
    Code,
    Escalation,
    Blocker,
    Investigation,
    Ops,
    Research,
    Chore,
    Doc,
    Tripwire,
    Watch,
}
text_column!(CardType);

impl CardType {
    /// Returns whether such a card waits for an event, and is not a task to work on.
    pub fn is_trigger(self) -> bool {
        matches!(self, Self::Tripwire | Self::Watch)
    }
}

/// Whether a card is for an agent or for a human.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum OwnerType {
    #[default]
    Agent,
    /// Pickup and dispatch skip the card, and no agent can claim it.
    Human,
}
text_column!(OwnerType);

/// The commit that a card's evidence refers to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkCommit {
    pub commit: CommitId,
    /// The commit contains work that was done for this card. Without this flag, a branch with no commits would count
    /// as merged, because its tip is on its base.
    pub own: bool,
    pub workspace: Name,
    /// The branch that the commit is to be merged into, or `None` in the primary checkout.
    pub target: Option<Branch>,
    /// If `target` is the workspace's own branch, the remote branch that it was created from. The work counts as merged
    /// only when it is on that branch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub upstream: Option<String>,
}

/// A unit of work on the board.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Card {
    pub id: CardId,
    pub title: String,
    pub status: CardStatus,
    #[serde(rename = "type")]
    pub kind: CardType,
    pub owner: Option<Name>,
    pub owner_type: OwnerType,
    /// The only actor who may move the card to done or verified.
    pub reviewer: Option<Name>,
    /// The actor who last worked on the card, and therefore cannot approve it.
    pub author: Option<Name>,
    /// The workspace that contains the work, if it is not the owner's.
    pub workspace: Option<Name>,
    /// The explicit priority. See [`Self::get_effective_priority`].
    pub priority: Option<u8>,
    pub tags: Vec<String>,
    /// The cards that this one waits for, except cleared ones.
    pub depends_on: Vec<CardId>,
    /// The gates that were set on this card, by the column that each leads into.
    pub gates: BTreeMap<CardStatus, Vec<GateItem>>,
    pub work: Option<WorkCommit>,
    /// The URL of the issue that the card was imported from, which its pull request closes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issue: Option<String>,
    /// The card was created from a prompt, and its description has not been changed since.
    pub captured: bool,
    /// The user or an agent has changed the card.
    pub touched: bool,
    pub created_at: Time,
    pub updated_at: Time,
    /// When the card first entered doing.
    pub started_at: Option<Time>,
    pub claimed_at: Option<Time>,
    pub archived_at: Option<Time>,
    /// When the card was cleared from the board.
    #[serde(skip)]
    pub deleted_at: Option<Time>,
    #[serde(alias = "desc")]
    pub description: String,
}

impl Default for Card {
    fn default() -> Self {
        Self::new(CardId::create_placeholder(), "", Time(0))
    }
}

impl Card {
    /// Creates an unowned code card in todo.
    pub fn new(id: CardId, title: &str, now: Time) -> Self {
        Self {
            id,
            title: title.into(),
            status: CardStatus::Todo,
            kind: CardType::Code,
            owner: None,
            owner_type: OwnerType::Agent,
            reviewer: None,
            author: None,
            workspace: None,
            priority: None,
            tags: Vec::new(),
            depends_on: Vec::new(),
            gates: BTreeMap::new(),
            work: None,
            issue: None,
            captured: false,
            touched: false,
            created_at: now,
            updated_at: now,
            started_at: None,
            claimed_at: None,
            archived_at: None,
            deleted_at: None,
            description: String::new(),
        }
    }

    /// Returns the owner, unless that is a human.
    pub fn get_agent_owner(&self) -> Option<&Name> {
        self.owner.as_ref().filter(|_| self.owner_type == OwnerType::Agent)
    }

    /// Sets the owner, and the owner type that its name implies.
    pub fn set_owner(&mut self, owner: Option<Name>) {
        self.owner = owner;
        self.owner_type = if self.is_owned_by_user() { OwnerType::Human } else { OwnerType::Agent };
    }

    fn is_owned_by_user(&self) -> bool {
        self.owner.as_ref().is_some_and(|owner| owner.matches_ignore_case(HUMAN_NAME))
    }

    /// Returns whether the card is tagged `needs:you`.
    pub fn has_needs_you_tag(&self) -> bool {
        has_tag(&self.tags, NEEDS_YOU_TAG)
    }

    /// Returns whether the recorded commit contains work that was done for this card.
    pub fn has_own_commit(&self) -> bool {
        self.work.as_ref().is_some_and(|work| work.own)
    }

    /// Returns the explicit priority, or else that of a tag such as `p0`, or else the default. Smaller sorts first.
    pub fn get_effective_priority(&self) -> u8 {
        compute_effective_priority(self.priority, &self.tags)
    }

    /// Converts the fields to their canonical form, and fails if one exceeds a limit.
    pub(super) fn normalize_and_validate(&mut self) -> Result<()> {
        if self.tags.len() > MAX_TAG_COUNT || self.tags.iter().any(|tag| tag.chars().count() > MAX_TAG_LENGTH) {
            let message = format!("a card has at most {MAX_TAG_COUNT} tags of {MAX_TAG_LENGTH} characters");
            return Err(Diagnostic::new(INVALID_CARD_FIELD, message).into());
        }
        self.normalize_fields();
        let message = if self.title.trim().is_empty() {
            "the title is empty".into()
        } else if self.title.chars().count() > MAX_TITLE_LENGTH {
            format!("a title has at most {MAX_TITLE_LENGTH} characters; put the rest in the description")
        } else if self.description.len() > MAX_DESCRIPTION_BYTES {
            format!("the description is larger than the limit of {}", format_byte_size(MAX_DESCRIPTION_BYTES as u64))
        } else if let Some(priority) = self.priority.filter(|&priority| priority > LOWEST_PRIORITY) {
            format!("priority {priority} is not in the range 0 to {LOWEST_PRIORITY}")
        } else {
            return Ok(());
        };
        Err(Diagnostic::new(INVALID_CARD_FIELD, message).into())
    }

    fn normalize_fields(&mut self) {
        // The extra character lets validation detect a title that is too long.
        self.title = format_excerpt(&self.title, MAX_TITLE_LENGTH + 1);
        for tag in std::mem::take(&mut self.tags) {
            let tag = format_excerpt(&tag, MAX_TAG_LENGTH);
            if !tag.is_empty() && !has_tag(&self.tags, &tag) {
                self.tags.push(tag);
            }
        }
        self.depends_on.sort();
        self.depends_on.dedup();
        if self.is_owned_by_user() {
            self.owner_type = OwnerType::Human;
        }
    }
}
