//! Appends to many conversations in one statement, on PostgreSQL's built-in table.

use std::collections::HashMap;

use jiff::Timestamp;

use super::{Thread, heads};
use crate::Result;
use crate::runtime::{Message, NewMessage};
use crate::sql::conn::scalars;
use crate::sql::query::Context;
use crate::sql::runtime::arrays::{integers, optional_json, size_of_batch, texts};
use crate::sql::statement::{Sql, sql};
use crate::sql::table::tables::{Heads, Messages};
use crate::sql::value::Reader;

/// It leaves out a conversation that has one of its keys already. A duplicate that races it makes it
/// fail whole.
///
/// One upsert locks a head and reserves the numbers. That reads the head's latest version, so an append
/// which committed after the snapshot is counted. `newest` covers rows that the app wrote.
pub(super) async fn append(
    cx: &mut Context<'_>,
    appends: &[(Thread<'_>, &[NewMessage])],
) -> Result<Vec<Option<Vec<Message>>>> {
    let ids = Vec::from_iter(appends.iter().map(|(thread, _)| thread.head_id()));
    let (mut said, mut messages) = (Vec::new(), Vec::new());
    for (nth, (thread, new)) in appends.iter().enumerate() {
        said.extend((0..new.len()).rev().map(|following| (nth, thread, following)));
        messages.extend(new.iter().map(|new| new.to_message(Timestamp::UNIX_EPOCH)));
    }
    let each = |text: fn(&Message) -> String| texts(messages.iter().map(text));
    let arrays = [
        integers(said.iter().map(|(nth, ..)| nth + 1)),
        integers(said.iter().map(|(.., following)| *following)),
        texts(said.iter().map(|(_, thread, _)| thread.owner.to_string())),
        texts(said.iter().map(|(_, thread, _)| thread.conversation.to_string())),
        each(|message| message.id.to_string()),
        each(|message| message.key.as_ref().map(ToString::to_string).unwrap_or_default()),
        each(|message| message.role.as_str().to_owned()),
        each(|message| message.content.as_text().to_owned()),
        optional_json(messages.iter().map(|message| message.metadata.as_ref())),
    ];
    let statement = sql!(
        "WITH said AS MATERIALIZED ( \
           SELECT * FROM unnest({arrays}) \
             u (nth, following, owner, conversation, id, key, role, content, metadata) LIMIT {count}), \
         repeats AS MATERIALIZED ( \
           SELECT ARRAY(SELECT nth FROM said s WHERE (s.owner, s.conversation, s.key) = ( \
             SELECT owner, conversation, key FROM {messages} \
             WHERE (owner, conversation, key) >= (s.owner, s.conversation, s.key) \
             ORDER BY owner, conversation, key LIMIT 1)) AS nths), \
         moved AS ( \
           INSERT INTO {heads} AS h (id, owner, conversation, seq, appended_at) \
           SELECT ({ids})[nth], s.owner, s.conversation, COALESCE(newest.seq, 0) + ({sizes})[nth], \
                  GREATEST(newest.created_at, {now}) \
           FROM said s LEFT JOIN LATERAL ( \
             SELECT owner, conversation, created_at, seq FROM {messages} \
             WHERE (owner, conversation) <= (s.owner, s.conversation) \
             ORDER BY owner DESC, conversation DESC, created_at DESC, seq DESC LIMIT 1) newest \
             ON newest.owner = s.owner AND newest.conversation = s.conversation \
           WHERE following = 0 AND nth <> ALL (CAST((SELECT nths FROM repeats) AS bigint[])) \
           ORDER BY ({ids})[nth] COLLATE \"C\" \
           ON CONFLICT (id) DO UPDATE SET \
             seq = GREATEST(excluded.seq, h.seq + ({sizes})[array_position({ids}, h.id)]), \
             appended_at = GREATEST(h.appended_at, excluded.appended_at) \
           RETURNING array_position({ids}, id) AS nth, seq, appended_at), \
         ends AS MATERIALIZED ( \
           SELECT array_agg(CAST(nth AS bigint)) AS nths, array_agg(seq) AS seqs, array_agg(appended_at) AS times \
           FROM moved), \
         inserted AS ( \
           INSERT INTO {messages} (id, owner, conversation, key, role, content, metadata, created_at, seq) \
           SELECT CAST(id AS uuid), owner, conversation, key, role, content, NULLIF(metadata, ''), \
                  times[array_position(nths, nth)], seqs[array_position(nths, nth)] - following \
           FROM said, ends WHERE nth = ANY (nths)) \
         SELECT CAST(nth - 1 AS bigint), appended_at, {now} FROM moved",
        arrays = Sql::join(", ", arrays),
        count = size_of_batch(cx, messages.len()),
        messages = cx.layout.table(Messages),
        heads = cx.layout.table(Heads),
        ids = texts(ids),
        sizes = integers(appends.iter().map(|(_, new)| new.len())),
        now = cx.now_sql(),
    );
    let (mut times, mut now) = (HashMap::<usize, Timestamp>::new(), Timestamp::UNIX_EPOCH);
    for mut row in scalars(cx.conn, &statement, &[const { Reader::Int }; 3]).await? {
        times.insert(row.next::<u16>()?.into(), row.next()?);
        now = row.next()?;
    }
    let (mut messages, mut touched, mut written) = (messages.into_iter(), Vec::new(), Vec::new());
    for (nth, (thread, new)) in appends.iter().enumerate() {
        let own = Vec::from_iter(messages.by_ref().take(new.len()));
        written.push(times.get(&nth).map(|&created_at| {
            touched.push(*thread);
            own.into_iter().map(|message| Message { created_at, ..message }).collect()
        }));
    }
    heads::touch_sessions(cx, &touched, now).await.map(|()| written)
}
