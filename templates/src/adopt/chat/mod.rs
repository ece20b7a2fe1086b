//! Fits `messages`, whose rows the app writes and shows itself. Its rows are the evidence.

mod conversation;
mod hiding;
mod links;
mod order;
mod rows;
mod shapes;
mod speakers;
mod values;

use anyhow::{Context, Result};
use storewright::__private::TableName;
use storewright_roles::MESSAGES;

pub(super) use self::conversation::ConversationTable;
pub(super) use self::rows::Rows;
pub(super) use self::shapes::words_in;
use super::answers::{about, value_for};
use super::columns::Spec;
use super::{Answer, Fitting, Question, words};
use crate::args::misuse;
use crate::live::{self, Live, ddl};

/// The one table that looks like an app's messages, or the question which it is.
pub(super) async fn likeliest_table(live: &Live) -> Result<Result<TableName, Question>> {
    let mut ranked = Vec::new();
    for table in live.tables() {
        let columns = live.column_names(&table).await?;
        let columns = Vec::from_iter(columns.iter());
        let has = |column| !words::likeliest(column, &columns, String::as_str).is_empty();
        let signs =
            [has("content") || has("answer"), has("conversation"), has("role") || has("answer")];
        let signs = signs.into_iter().filter(|it| *it).count();
        ranked.push((signs + 2 * words::message_table_rank(&table.name), table));
    }
    ranked.sort_by_key(|(rank, _)| std::cmp::Reverse(*rank));
    let (best, first) = ranked.first().context("the URL leads to no tables at all")?;
    if *best >= 2 && ranked.get(1).is_none_or(|(next, _)| next < best) {
        return Ok(Ok(first.clone()));
    }
    let option = |name: String| Answer::new("table", format!("messages={name}"), "");
    let names =
        ranked.iter().take(5).map(|(_, table)| live::shown(table)).chain(["NAME".to_owned()]);
    Ok(Err(Question {
        text: "Which table has the messages?".to_owned(),
        answers: names.map(option).collect(),
    }))
}

fn spec(name: &str) -> Result<Spec> {
    MESSAGES.column(name).with_context(|| format!("`messages` has no `{name}`"))
}

impl Fitting<'_> {
    pub(super) async fn fit_messages(&mut self) -> Result<()> {
        self.find_conversation().await?;
        if self.model.holder("recipient").is_none() {
            self.find_owner().await?;
        }
        self.find_order()?;
        self.find_flags()?;
        self.find_speakers()?;
        self.find_hiding_values()?;
        self.find_links()?;
        self.keep_released_columns()?;
        self.copy_as_told()?;
        // An open question about a column would raise others about the rest.
        if self.questions.is_empty()
            || ["conversation", "content"].iter().all(|it| self.model.holder(it).is_some())
        {
            self.fill_columns().await?;
        }
        self.find_policy_setting();
        self.find_referrers()
    }

    /// The columns that the ledger has replaced are mapped only where they exist or are asked for.
    fn keep_released_columns(&mut self) -> Result<()> {
        let is_position = self.seq_as_position()?.is_some();
        for name in ["key", "seq", "overflow", "metadata"]
            .into_iter()
            .filter(|it| !(is_position && *it == "seq"))
        {
            let spec = spec(name)?;
            if !self.follows_flags(spec)?
                && let Some(column) = self.added_earlier(spec)
            {
                self.take(spec, column, "its name")?;
            }
        }
        self.model.chat.refuses_overflow =
            value_for(self.role, spec("overflow")?, &self.answers.without)?.is_some();
        Ok(())
    }

    fn find_policy_setting(&mut self) {
        let above = self.above.clone();
        let tables = [self.table].into_iter().chain(above.iter().map(|it| &it.table));
        let policies = tables.flat_map(|table| &table.around.policies);
        let Some(setting) = policies.flat_map(|policy| ddl::settings(&policy.source)).next() else {
            return;
        };
        self.choose(
            "policies",
            format!("under row-level security, `{setting}` gets the owner's id"),
        );
        self.model.chat.policy_setting = Some(setting);
    }

    fn find_referrers(&mut self) -> Result<()> {
        let own = [Some(&self.table.name), self.model.parent.as_ref().map(|it| &it.table)];
        let keys = self
            .table
            .around
            .referrers
            .iter()
            .filter(|it| it.blocks && !own.contains(&Some(&it.table)));
        let mut blockers = Vec::from_iter(keys.map(|key| &key.table));
        blockers.dedup();
        for flag in about(self.role, &self.answers.cascade) {
            let table = self.live.find(&flag.rest)?;
            if !blockers.contains(&&table) {
                misuse!("no row of `{}` keeps a message from being deleted", flag.rest);
            }
            self.model.chat.cascades.push(table.name);
        }
        for table in blockers {
            let name = live::shown(table);
            self.choose("referred to", match self.model.chat.cascades.contains(&table.name) {
                true => format!("by `{name}`, whose rows are deleted with their message"),
                false => format!("by `{name}`, whose rows make an erasure fail; --cascade messages={name} deletes them with their message"),
            });
        }
        Ok(())
    }
}
