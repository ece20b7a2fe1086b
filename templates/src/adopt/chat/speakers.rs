//! Where a row has its words, and how it says who speaks.

use anyhow::Result;

use super::{shapes, spec};
use crate::adopt::answers::value_for;
use crate::adopt::fills::commonest;
use crate::adopt::formats::{Labels, guessed_labels};
use crate::adopt::{Fitting, words};
use crate::args::misuse;
use crate::design::{Format, Literal, Party, Speaker, Ty};
use crate::live::Column;

impl<'a> Fitting<'a> {
    pub(super) fn find_speakers(&mut self) -> Result<()> {
        let (role, answer, sender) = (spec("role")?, spec("answer")?, spec("sender")?);
        let is_pair = self.model.holder("recipient").is_some();
        let is_told =
            |spec| value_for(self.role, spec, &self.answers.column).map(|it| it.is_some());
        let told = is_told(role)? || is_told(answer)? || (!is_pair && is_told(sender)?);
        let (may_have_role, may_have_answer) =
            (!self.follows_flags(role)? && !told, !self.follows_flags(answer)? && !told);
        let may_have_sender = !is_pair && !self.follows_flags(sender)?;
        let (sure, likely) = if may_have_role { self.role_columns()? } else { (None, None) };

        let answers = words::likeliest("answer", &self.fitting(answer), Column::name);
        let questions = words::likeliest("question", &self.fitting(answer), Column::name);
        let asks = !questions.is_empty() || !answers.iter().any(|it| it.is_unused());
        if let (None, true, [column]) =
            (sure, may_have_answer && asks && self.model.internal.is_none(), &answers[..])
        {
            self.take(answer, column, "its name, so a row has a question and its answer")?;
        }
        self.reserved.extend(sure.or(likely).map(Column::name));
        self.find_content()?;

        let is_json = self.model.holder("content").is_some_and(|it| !it.is_prose());
        let given = self.given_shapes()?;
        let inner =
            self.rows().column("content").filter(|_| is_json).and_then(shapes::by_inner_role);
        let is_known = |it: &Self| {
            ["role", "answer", "sender"].iter().any(|name| it.model.holder(name).is_some())
        };
        let is_inside = !is_known(self)
            && sure.is_none()
            && given.as_ref().or(inner.as_ref()).is_some_and(|it| it.len() == 2);
        self.reserved.retain(|name| Some(*name) != sure.or(likely).map(Column::name));
        if !is_known(self) && !is_inside {
            let senders = words::likeliest("sender", &self.fitting(sender), Column::name);
            match (sure.or(likely), senders.first().filter(|_| may_have_sender)) {
                (Some(column), _) => {
                    self.take(role, column, if sure.is_some() { "its values" } else { "its name" })?
                }
                (None, Some(column)) => self.take(sender, column, "its name")?,
                (None, None) => self.ask_who_speaks(),
            }
        } else if let Some(column) = sure.filter(|_| is_pair) {
            self.take(role, column, "its values")?;
        }
        if !is_pair && self.model.holder("sender").is_some() {
            self.find_senders()?;
        }
        let found = || if is_inside { inner } else { self.shapes_in_rows().filter(|_| is_json) };
        if self.model.holder("answer").is_some() {
            self.shape_halves(given);
        } else if let Some(shapes) = given.or_else(found) {
            self.set_shapes("content", shapes);
        }
        if is_inside {
            self.choose("role", "inside the content, where the shapes differ");
        }
        Ok(())
    }

    /// The column whose values name both speakers, and else one whose name suggests that it does.
    fn role_columns(&self) -> Result<(Option<&'a Column>, Option<&'a Column>)> {
        let spec = spec("role")?;
        let values = |it: &Column| it.field.allowed.clone().unwrap_or_else(|| it.samples.clone());
        let knows = |it: &Column, name| {
            guessed_labels(spec, &it.field, &values(it)).iter().any(|(known, _)| *known == name)
        };
        let mut fitting = self.fitting(spec);
        fitting.retain(|it| {
            (!it.is_unused() || it.name() == "role")
                && it.reference.is_none()
                && !words::is_id(it.name())
        });
        let names_both = Vec::from_iter(
            fitting.iter().copied().filter(|it| knows(it, "user") && knows(it, "assistant")),
        );
        let named = words::likeliest("role", &names_both, Column::name);
        // A flag such as `is_agent` may be about something else, so it needs a role's name.
        let sure = named.first().or(names_both.iter().find(|it| {
            !it.samples.is_empty() && matches!(it.field.ty, Ty::Text | Ty::Enum { .. })
        }));
        let has_labels = value_for(self.role, spec, &self.answers.labels)?;
        fitting.retain(|it| {
            let mut values = values(it);
            values.sort();
            values.dedup();
            let for_users =
                values.chunks(1).filter(|it| words::label_among("user", it).is_some()).count();
            let is_given = has_labels.is_some_and(|given| {
                values
                    .iter()
                    .any(|it| given.split(',').any(|pair| pair.ends_with(&format!(":{it}"))))
            });
            let is_plain = ["role", "speaker"].contains(&it.name().to_lowercase().as_str());
            is_plain
                || is_given
                || values.is_empty()
                || !matches!(it.field.ty, Ty::Text | Ty::Enum { .. })
                || for_users == 1
        });
        let likely = words::likeliest("role", &fitting, Column::name)
            .first()
            .or(names_both.first())
            .copied();
        Ok((sure.copied(), likely))
    }

    fn find_content(&mut self) -> Result<()> {
        let spec = spec("content")?;
        if self.follows_flags(spec)? {
            return Ok(());
        }
        let mut fitting = self.fitting(spec);
        fitting.retain(|it| !it.field.primary && it.reference.is_none());
        let unused = Vec::from_iter(fitting.extract_if(.., |it| it.is_unused()));
        let is_question = self.model.holder("answer").is_some();
        let mut found = if is_question {
            words::likeliest("question", &fitting, Column::name)
        } else {
            Vec::new()
        };
        if found.is_empty() {
            found = words::likeliest(spec.name, &fitting, Column::name);
        }
        if found.is_empty() {
            found = words::likeliest(spec.name, &unused, Column::name);
        }
        let mut why = "its name";
        if found.is_empty() {
            let has_prose = |it: &&Column| {
                it.samples.iter().any(|text| !words::is_label(text))
                    && it.time_form(self.live.target).is_none()
            };
            let likely = fitting.iter().copied().filter(|it| has_prose(it) || it.cells.is_empty());
            (found, why) = (likely.filter(|it| !words::is_id(it.name())).collect(), "its values");
        }
        match found[..] {
            [column] => return self.take(spec, column, why),
            [] => self.ask_for_column(spec, &fitting),
            _ => self.ask_for_column(spec, &found),
        }
        Ok(())
    }

    fn ask_who_speaks(&mut self) {
        let has_two =
            |it: &&Column| it.samples.iter().any(|value| Some(value) != it.samples.first());
        let is_narrow = |it: &&Column| {
            it.samples.iter().all(|value| words::is_label(value)) && !words::is_id(it.name())
        };
        let likely = spec("role").map(|spec| self.fitting(spec)).unwrap_or_default();
        let likely = Vec::from_iter(
            likely.into_iter().filter(|it| is_narrow(it) && (has_two(it) || it.cells.is_empty())),
        );
        self.reserved.extend(likely.iter().map(|it| it.name()));
        let mut answers = Vec::from_iter(
            likely.iter().map(|it| self.answer("column", format!("role={}", it.name()), "")),
        );
        answers.extend([
            self.answer("column", "role=NAME", "another column"),
            self.answer("column", "sender=NAME", "the id of whoever sent it"),
            self.answer(
                "column",
                "answer=NAME",
                "nothing: the row has a question, and this has its answer",
            ),
        ]);
        self.ask(format!("What says who speaks in a row of `{}`?", self.name()), answers);
    }

    /// Adds to `labels` what the values' words leave open and the order of the rows shows.
    pub(in crate::adopt) fn complete_speakers(
        &self,
        column: &Column,
        values: &[String],
        labels: &mut Labels,
    ) {
        let threads = self.rows().shown_threads();
        let said = Vec::from_iter(
            threads
                .iter()
                .map(|rows| Vec::from_iter(rows.iter().filter_map(|row| column.cell(*row)))),
        );
        let label = |labels: &Labels, name| {
            labels.iter().find(|(known, _)| *known == name).map(|(_, it)| it.clone())
        };
        let is_free = |labels: &Labels, value: &str| {
            !words::hides(value) && labels.iter().all(|(_, it)| !it.is(Some(value)))
        };
        let add = |labels: &mut Labels, name, value: &str| {
            labels.extend(Literal::parse(value, &column.field).ok().map(|it| (name, it)))
        };
        if label(labels, "user").is_none() {
            let first = said.iter().filter_map(|it| it.first().copied()).next();
            let opens = |value: &&str| {
                said.iter().all(|it| it.first() == Some(value)) && is_free(labels, value)
            };
            // A system prompt or a greeting opens a conversation too.
            let recurs =
                |value: &&str| said.iter().any(|it| it[1..].contains(value)) || values.len() == 2;
            let ends = |value: &str| {
                said.iter().filter(|it| it.len() > 1).all(|it| it.last() == Some(&value))
            };
            let is_named = |value: &str| {
                let rows =
                    || threads.iter().flatten().filter(|row| column.cell(**row) == Some(value));
                let names_user = |it: Option<&str>| {
                    it.is_some_and(|it| words::label_among("user", &[it.to_owned()]).is_some())
                };
                self.table
                    .columns
                    .iter()
                    .any(|other| rows().all(|row| names_user(other.cell(*row))))
            };
            let user = first.filter(opens).filter(recurs).filter(|it| !ends(it) || is_named(it));
            user.into_iter().for_each(|user| add(labels, "user", user));
        }
        let (Some(user), None) = (label(labels, "user"), label(labels, "assistant")) else {
            return;
        };
        let later = said.iter().flatten().copied().filter(|it| is_free(labels, it));
        let mut later = Vec::from_iter(later);
        later.sort_unstable();
        let is_clear = column.field.ty.is_int() || later.first() == later.last();
        let assistant = match &user {
            Literal::Bool(set) => Some((!set).to_string()),
            _ if later.is_empty() && !column.has_more_rows => words::counterpart(&user.plain()),
            _ => commonest(&later).filter(|_| is_clear).map(|it| (*it).to_owned()),
        };
        assistant.into_iter().for_each(|it| add(labels, "assistant", &it));
    }

    /// Who the sender of each speaker's rows is.
    fn find_senders(&mut self) -> Result<()> {
        let Some(column) = self.model.holder("sender").and_then(|it| self.table.column(&it.column))
        else {
            return Ok(());
        };
        let (threads, above) = (self.rows().shown_threads(), self.above.clone());
        let from_parent = |rows: &[usize]| {
            let above = above.as_ref().filter(|_| {
                !rows.is_empty() && rows.iter().all(|row| column.cell(*row).is_some())
            })?;
            let repeated = above.table.columns.iter().filter(|it| {
                it.name() != above.key && above.repeats(column, it, rows.iter().copied())
            });
            repeated
                .min_by_key(|it| words::owner_kind(it.name()).is_none())
                .map(|it| it.name().to_owned())
        };
        let owner =
            self.model.parent.as_ref().and_then(|it| it.owner.as_ref()).map(|it| it.column.clone());
        let is_owner = |row: &usize| {
            above.as_ref().zip(owner.as_ref()).is_some_and(|(above, owner)| {
                above.table.column(owner).is_some_and(|it| {
                    column.cell(*row).is_some() && above.cell(it, *row) == column.cell(*row)
                })
            })
        };
        let all = threads.concat();
        let owner_speaks = self.model.owner_kind() == Some(storewright::OwnerKind::User)
            && all.iter().any(is_owner);
        let user = from_parent(&Vec::from_iter(threads.iter().map(|rows| rows[0])))
            .filter(|_| !owner_speaks);
        let is_users = |rows: &[usize], row: &usize| {
            if owner_speaks { is_owner(row) } else { column.cell(*row) == column.cell(rows[0]) }
        };
        let others = Vec::from_iter(
            threads.iter().flat_map(|rows| rows.iter().filter(|row| !is_users(rows, row)).copied()),
        );
        let cells = Vec::from_iter(others.iter().map(|row| column.cell(*row).unwrap_or("null")));

        let mut parties = Vec::from_iter(user.map(|it| (Speaker::User, Party::Column(it))));
        let given = value_for(self.role, spec("sender")?, &self.answers.labels)?;
        let usual = commonest(&cells).copied().or(column.field.nullable.then_some("null"));
        let constant = |value: &str| Literal::parse(value, &column.field).map(Party::Constant);
        let assistant = match (given.map(|it| it.strip_prefix("assistant:")), from_parent(&others))
        {
            (Some(None), _) => misuse!("--labels takes `messages.sender=assistant:VALUE`"),
            (Some(Some(value)), _) => match constant(value) {
                Ok(party) => Some(party),
                Err(reason) => {
                    misuse!("`{}.{}` cannot be `{value}`: {reason}", self.name(), column.name())
                }
            },
            (None, Some(from)) => Some(Party::Column(from)),
            (None, None) => usual
                .filter(|usual| cells.iter().all(|it| it == usual))
                .and_then(|it| constant(it).ok()),
        };
        if assistant.is_none() {
            let option = |value: &str, meaning| {
                self.answer("labels", format!("sender=assistant:{value}"), meaning)
            };
            let answers = Vec::from_iter(
                usual
                    .map(|it| option(it, "the commonest"))
                    .into_iter()
                    .chain([option("VALUE", "")]),
            );
            self.ask(
                format!("Who is the assistant in `{}.{}`?", self.name(), column.name()),
                answers,
            );
        }
        parties.extend(assistant.map(|it| (Speaker::Assistant, it)));
        for (speaker, party) in &parties {
            let who = match party {
                Party::Constant(value) => value.to_string(),
                Party::Column(name) => self.parent_field(name).map(|name| self.in_parent(&name))?,
            };
            self.choose("role", format!("follows from the sender, who is {who} for the {speaker}"));
        }
        self.model.set_format("sender", Format::Senders(parties));
        Ok(())
    }
}
