//! What row-level security leaves the store of a table.

use super::Table;
use crate::sql::catalog::{Policy, Surroundings};

/// How far the connection's role can see and delete.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// Every row.
    Whole,
    /// The rows of the owner that the model's setting names. Some may stay hidden if there is a
    /// `doubt`, which says why.
    ByOwner { setting: &'static str, doubt: Option<String> },
    /// Too little to work with, for this reason.
    Blind(String),
}

impl Table {
    pub(crate) fn access(&self) -> Access {
        let parent = self.parent.as_ref().and_then(|it| it.live.as_ref());
        self.access_with(&self.around, parent.map(|live| &live.around))
    }

    /// Its access, given what the catalog says now of the table and of its parent.
    pub(crate) fn access_with(&self, own: &Surroundings, parent: Option<&Surroundings>) -> Access {
        let parent =
            self.parent.as_ref().zip(parent).map(|(it, around)| (&it.table.name, around, false));
        let mut access = Access::Whole;
        for (table, around, deletes) in parent.into_iter().chain([(&self.name.name, own, true)]) {
            if !around.is_restricted || lets_through(around, deletes, |policy| policy.is_open) {
                continue;
            }
            let reads = |policy: &Policy, setting| policy.source.contains(&format!("'{setting}'"));
            let Some(setting) = self.chat.policy_setting else {
                return Access::Blind(format!(
                    "row-level security hides rows of `{table}` from this role; connect as a role \
                     that bypasses it{}",
                    if self.role.name == "messages" {
                        ", or give the model the `policy_setting` in which its policies look for the owner"
                    } else {
                        ""
                    },
                ));
            };
            if !around.policies.iter().any(|policy| policy.applies && reads(policy, setting)) {
                return Access::Blind(format!(
                    "row-level security hides rows of `{table}` from this role, and none of its \
                     policies reads `{setting}`"
                ));
            }
            let by_owner = |policy: &Policy| {
                let asks_owner = !policy.columns.is_empty() && reads(policy, setting);
                policy.is_open
                    || (asks_owner && policy.columns.iter().all(|it| self.tells_owner(it)))
            };
            let doubt = (!lets_through(around, deletes, by_owner)).then(|| {
                format!("the policies of `{table}` may keep some of an owner's rows from this role")
            });
            if !matches!(access, Access::ByOwner { doubt: Some(_), .. }) {
                access = Access::ByOwner { setting, doubt };
            }
        }
        access
    }

    /// Whether a column of this name, here or in the parent, says only whose a row is.
    fn tells_owner(&self, name: &str) -> bool {
        let own = ["owner", "conversation", "sender", "recipient"].map(|it| self.find(it));
        let owner = self.parent_owner().map(|column| column.name.as_str());
        own.iter().flatten().any(|column| column.name == name)
            || self.parent.as_ref().is_some_and(|parent| parent.key == name)
            || owner == Some(name)
            || self.chat.copies.iter().any(|it| it.column == name && Some(&*it.from) == owner)
    }
}

/// Whether the policies that are `harmless` are enough for reading, and if asked for deleting.
fn lets_through(around: &Surroundings, deletes: bool, harmless: impl Fn(&Policy) -> bool) -> bool {
    let allows = |covers: fn(&Policy) -> bool| {
        let policies = || around.policies.iter().filter(|policy| policy.applies && covers(policy));
        policies().any(|policy| policy.permissive && harmless(policy))
            && policies().all(|policy| policy.permissive || harmless(policy))
    };
    allows(|policy| policy.reads) && (!deletes || allows(|policy| policy.deletes))
}
