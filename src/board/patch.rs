//! The changes to a card's fields that `board add` and `board edit` request, as data.

use serde::{Deserialize, Serialize};

use crate::board::tags::remove_tag;
use crate::board::{Card, CardId, CardType, OwnerType};
use crate::common::name::Name;

/// A change to an optional field.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FieldUpdate<T> {
    #[default]
    Keep,
    Clear,
    Set(T),
}

impl<T> FieldUpdate<T> {
    /// Applies the change to `field`.
    fn apply_to(self, field: &mut Option<T>) {
        match self {
            Self::Keep => {}
            Self::Clear => *field = None,
            Self::Set(value) => *field = Some(value),
        }
    }

    /// Converts the value of [`Self::Set`] with a function that can fail.
    pub fn try_map<U, E>(self, convert: impl FnOnce(T) -> Result<U, E>) -> Result<FieldUpdate<U>, E> {
        Ok(match self {
            Self::Keep => FieldUpdate::Keep,
            Self::Clear => FieldUpdate::Clear,
            Self::Set(value) => FieldUpdate::Set(convert(value)?),
        })
    }
}

/// Changes to a card. The default changes nothing, and `None` keeps a field's value.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CardPatch {
    pub title: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<CardType>,
    pub description: Option<String>,
    pub owner: FieldUpdate<Name>,
    /// Overrides the owner type that `owner` implies.
    pub owner_type: Option<OwnerType>,
    pub reviewer: FieldUpdate<Name>,
    /// The name of an existing workspace. A request carries a selector instead, which the service resolves to this.
    #[serde(skip)]
    pub workspace: FieldUpdate<Name>,
    pub priority: Option<u8>,
    pub added_tags: Vec<String>,
    pub removed_tags: Vec<String>,
    pub added_dependencies: Vec<CardId>,
    pub removed_dependencies: Vec<CardId>,
}

impl CardPatch {
    /// Applies the changes to `card`, without validating the result. Removals are applied before additions.
    pub fn apply_to(self, card: &mut Card) {
        if let Some(title) = self.title {
            card.title = title;
        }
        if let Some(description) = self.description {
            card.description = description;
        }
        match self.owner {
            FieldUpdate::Keep => {}
            FieldUpdate::Clear => card.set_owner(None),
            FieldUpdate::Set(owner) => card.set_owner(Some(owner)),
        }
        card.owner_type = self.owner_type.unwrap_or(card.owner_type);
        card.kind = self.kind.unwrap_or(card.kind);
        card.priority = self.priority.or(card.priority);
        self.reviewer.apply_to(&mut card.reviewer);
        self.workspace.apply_to(&mut card.workspace);
        for tag in &self.removed_tags {
            remove_tag(&mut card.tags, tag);
        }
        card.tags.extend(self.added_tags);
        card.depends_on.retain(|id| !self.removed_dependencies.contains(id));
        card.depends_on.extend(self.added_dependencies);
    }
}
