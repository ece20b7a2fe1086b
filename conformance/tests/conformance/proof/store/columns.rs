//! How the store compares and keeps single values.

use serde_json::Value;
use storewright::prelude::*;
use storewright::{ByteSize, Error, Result};

use super::NARROW_KEY;
use crate::proof::faults::Fault::{self, *};
use crate::proof::faults::{Check, Collation, KeyColumn, Loss, Nullable, Purged, ValueColumn};

/// The fault that is on, if any.
#[derive(Clone, Copy, Default)]
pub struct Flaw(pub Option<Fault>);

impl Flaw {
    pub fn is(self, fault: Fault) -> bool {
        self.0 == Some(fault)
    }

    pub fn owns(self, check: Check, asker: &Owner, owner: &Owner) -> bool {
        self.is(NoOwnerCheck(check))
            || (self.is(OwnerPrefixMatches(check))
                && owner.to_string().starts_with(&asker.to_string()))
            || (self.same(KeyColumn::Owner, asker.id(), owner.id())
                && (asker.kind() == owner.kind() || self.is(OwnerKindIgnored(check))))
    }

    pub fn covers(self, check: Check, scope: &Scope, owner: &Owner) -> bool {
        match scope {
            Scope::Owner(asker) => self.owns(check, asker, owner),
            Scope::All => true,
        }
    }

    pub fn same<T: AsRef<str> + ?Sized>(self, column: KeyColumn, asked: &T, stored: &T) -> bool {
        let (a, b) = (asked.as_ref(), stored.as_ref());
        match self.0 {
            Some(Collates(collation, broken)) if broken == column => match collation {
                Collation::Case => a.to_lowercase() == b.to_lowercase(),
                Collation::Accents => a.chars().map(unaccented).eq(b.chars().map(unaccented)),
                Collation::TrailingSpaces => a.trim_end_matches(' ') == b.trim_end_matches(' '),
                Collation::LongTails => {
                    let is_name = matches!(column, KeyColumn::Queue | KeyColumn::Provider);
                    let indexed = if is_name { 32 } else { NARROW_KEY };
                    a.bytes().take(indexed).eq(b.bytes().take(indexed))
                }
                Collation::Prefixes => b.starts_with(a),
                Collation::Wildcards => like(a.as_bytes(), b.as_bytes()),
            },
            _ => a == b,
        }
    }

    /// What `column` keeps of `json`.
    pub fn keep(self, column: ValueColumn, json: &Json) -> Json {
        match self.0 {
            Some(Loses(loss, broken)) if broken == column => lose(loss, json),
            _ => json.clone(),
        }
    }

    pub fn nullable(self, column: Nullable, json: Option<Json>) -> Option<Json> {
        json.filter(|json| !(self.is(NullIsAbsent(column)) && json.value().is_null()))
    }

    /// Refuses what is within the contract's limits but beyond a common database's.
    pub fn admit<T: ByteSize>(self, batch: &[T], key: impl Fn(&T) -> &Key) -> Result<()> {
        let refused = match self.0 {
            Some(RefusesLongKeys) => batch.iter().any(|it| key(it).as_str().len() > NARROW_KEY),
            Some(RefusesLargeValues) => batch.iter().any(|it| it.byte_size() > 4 << 20),
            Some(RefusesFullBatches) => batch.len() > 999,
            _ => false,
        };
        if refused { Err(Error::invalid("batch", "too large")) } else { Ok(()) }
    }

    pub fn is_old(self, table: Purged, purge: &Purge, at: Timestamp) -> bool {
        at < purge.before
            || self.is(PurgeIgnoresCutOff(table))
            || (at == purge.before && self.is(PurgeTakesCutOff(table)))
    }

    pub fn purge_limit(self, table: Purged, purge: &Purge) -> usize {
        self.limit_unless(PurgeIgnoresLimit(table), purge.limit.get())
    }

    pub fn limit_unless(self, fault: Fault, limit: usize) -> usize {
        if self.is(fault) { usize::MAX } else { limit }
    }
}

pub fn lose(loss: Loss, json: &Json) -> Json {
    let mut value = json.value().clone();
    damage(loss, &mut value);
    Json::from_stored(value.to_string()).unwrap()
}

fn damage(loss: Loss, value: &mut Value) {
    match (loss, &mut *value) {
        (_, Value::Array(items)) => items.iter_mut().for_each(|item| damage(loss, item)),
        (_, Value::Object(members)) => members.values_mut().for_each(|item| damage(loss, item)),
        (Loss::Nul, Value::String(text)) => text.retain(|c| c != '\0'),
        (Loss::Emoji, Value::String(text)) => text.retain(|c| c.len_utf8() < 4),
        (Loss::Beyond64KiB, Value::String(text)) => text.truncate(text.floor_char_boundary(65_535)),
        (Loss::LargeIntegers, Value::Number(number)) if number.is_u64() => {
            *value = (number.as_f64().unwrap() as u64).into();
        }
        (Loss::FloatDigits, Value::Number(number)) if number.is_f64() => {
            *value = format!("{:.14e}", number.as_f64().unwrap()).parse::<f64>().unwrap().into();
        }
        _ => {}
    }
}

fn unaccented(letter: char) -> char {
    match letter {
        'à'..='å' => 'a',
        'è'..='ë' => 'e',
        'ò'..='ö' => 'o',
        'ù'..='ü' => 'u',
        other => other,
    }
}

/// SQL's `LIKE`.
fn like(pattern: &[u8], text: &[u8]) -> bool {
    match (pattern, text) {
        ([b'%', rest @ ..], _) => (0..=text.len()).any(|skip| like(rest, &text[skip..])),
        ([p, pattern @ ..], [t, text @ ..]) => (*p == b'_' || p == t) && like(pattern, text),
        _ => pattern.is_empty() && text.is_empty(),
    }
}
