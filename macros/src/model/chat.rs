//! The rules that only a model of messages must keep.

use storewright_roles::Mappable;

use super::{Field, Model, is_integer};
use crate::attr::{Leaf, OwnerAttr, OwnerSource, Party};
use crate::errors::Errors;

impl Model<'_> {
    pub(super) fn is_a_whole_chat(&self, errors: &mut Errors) {
        if self.role.mappable == Mappable::Shared && !self.fields.iter().any(|it| it.attrs.spoiled)
        {
            self.tells_who_speaks(errors);
            self.tells_the_order(errors);
            self.names_the_conversations(errors);
            let chat = &self.attrs.chat;
            if let Some(query) = chat
                .query
                .as_ref()
                .filter(|_| chat.write.as_ref().and(chat.delete.as_ref()).is_none())
            {
                errors.add(query, "the store cannot change a query's rows; add `write = function` and `delete = function`");
            }
        }
    }

    fn tells_who_speaks(&self, errors: &mut Errors) {
        let shapes = self.holder_of("content").map_or(&[][..], |it| &it.attrs.chat.shapes);
        let [role, answer, sender] = ["role", "answer", "sender"].map(|it| self.holder_of(it));
        if role.or(answer).or(sender).is_none() && shapes.len() < 2 {
            errors.add(
                self.ident,
                "`messages` needs to tell who speaks: put `#[storewright(role)]` on the field that \
                 says so. Without one, use `sender`, `answer`, or `shape(user = …, assistant = …)`",
            );
        }
        let is_internal =
            self.attrs.internal.is_some() || self.attrs.chat.named("internal").is_some();
        let has_writer = self.attrs.chat.write.is_some();
        if let Some(answer) = answer
            .filter(|_| role.or(sender).is_some() || is_internal || has_writer || shapes.len() > 1)
        {
            errors.add(
                answer.ident,
                "a row with an `answer` holds a user's words and the assistant's, so its model \
                 cannot have `role`, `sender`, `internal`, `write` or a `shape` for each speaker",
            );
        }
        let by_kind = matches!(self.owner, Some(OwnerAttr { source: OwnerSource::Column, .. }));
        let others = self.holder_of("owner").or(self.holder_of("conversation"));
        match (self.holder_of("recipient"), sender) {
            (Some(recipient), _) if sender.is_none() || !by_kind || others.is_some() => errors.add(
                recipient.ident,
                "between two people, one is the owner and the other is the conversation: give the \
                 model `owner(user)` and a `sender`, and no field `owner` or `conversation`",
            ),
            (None, Some(sender))
                if !sender.attrs.chat.parties.iter().any(|(it, _)| it == "assistant") =>
            {
                errors.add(
                    sender.ident,
                    "say who sends the assistant's rows, as in `sender(assistant = null)`",
                );
            }
            _ => {}
        }
    }

    fn tells_the_order(&self, errors: &mut Errors) {
        let counts = self.holder_of("id").is_none_or(|id| is_integer(id.ty));
        if self.holder_of("created_at").or(self.holder_of("position")).is_none() && !counts {
            errors.add(
                self.ident,
                "`messages` needs an order: put `#[storewright(created_at)]` on the field with a \
                 row's time, or `#[storewright(position)]` on the app's own counter",
            );
        }
        let (parent, child) = (self.holder_of("parent"), self.holder_of("child"));
        let branches = self.attrs.chat.branches.as_ref().map(|(name, _)| name);
        if let Some(at) = child.map(|it| it.ident).or(branches).filter(|_| parent.is_none()) {
            errors.add(
                at,
                "branches need `#[storewright(parent)]` on the field that names the row before",
            );
        }
        if let Some((at, _)) = branches.zip(child) {
            errors.add(at, "the `child` field tells the current branch already; remove `branches`");
        }
        if let Some(parent) =
            parent.filter(|it| it.attrs.chat.root.is_some() && self.holder_of("role").is_none())
        {
            errors
                .add(parent.ident, "`root` is a value of the `role` field, and the model has none");
        }
    }

    fn names_the_conversations(&self, errors: &mut Errors) {
        let chat = &self.attrs.chat;
        let has_via =
            matches!(self.owner, Some(OwnerAttr { source: OwnerSource::Parent { .. }, .. }));
        if let Some(at) = chat.named("conversations").filter(|_| has_via) {
            errors.add(
                at,
                "`owner(…, via = …)` names the table of conversations already; remove this",
            );
        }
        let reads_parent = |field: &&Field<'_>| {
            let chat = &field.attrs.chat;
            !chat.copies.is_empty()
                || chat.parties.iter().any(|(_, it)| matches!(it, Party::Column(_)))
        };
        let leaf = chat.branches.iter().filter(|(_, leaf)| matches!(leaf, Leaf::Column(_)));
        let readers = self.fields.iter().filter(reads_parent).map(|field| field.ident);
        for at in readers.chain(leaf.map(|(at, _)| at)).filter(|_| self.parent().is_none()) {
            errors.add(
                at,
                "this reads the conversation's row; name its table with `owner(user, via = parent, \
                 column = user_id)` or `conversations(via = parent)`",
            );
        }
    }
}
