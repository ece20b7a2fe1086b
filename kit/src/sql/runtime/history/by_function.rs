//! Has a function of the app's write its rows.

use serde_json::{Map, Value as JsonValue};

use super::app_rows::AppRows;
use super::load::{Loaded, message_id};
use super::placement::Half;
use super::projection::{Goes, Target};
use crate::rows::Value;
use crate::runtime::Message;
use crate::sql::catalog::Class;
use crate::sql::query::Context;
use crate::sql::statement::{Sql, sql};
use crate::sql::table::{Projection, Writer};
use crate::sql::value::Reader;
use crate::{Json, Result};

impl AppRows<'_> {
    pub async fn write_by(
        self,
        cx: &mut Context<'_>,
        writer: &Writer,
        (messages, goes): (&[Message], &[Goes]),
        tail: Option<&Loaded>,
    ) -> Result<Vec<Option<Target>>> {
        let row = self.conversation_row(cx).await?;
        let said =
            tail.and_then(|tail| tail.halves.iter().rev().find_map(|said| tail.message(said)));
        let (mut previous, mut targets) = (said.and_then(Result::ok), Vec::new());
        for (message, goes) in messages.iter().zip(goes) {
            if matches!(goes, Goes::Call | Goes::Note) {
                targets.push(None);
                continue;
            }
            let projection = Projection {
                owner: self.thread.owner,
                conversation: self.thread.conversation,
                conversation_row: row.as_ref(),
                message,
                previous: previous.as_ref(),
            };
            let row = writer(cx.conn, &projection).await?;
            previous = Some(Message { id: message_id(&row, Half::First)?, ..message.clone() });
            targets.push(Some(Target { row, half: Half::First, inserted: true }));
        }
        Ok(targets)
    }

    async fn conversation_row(self, cx: &mut Context<'_>) -> Result<Option<Json>> {
        let Some((parent, live)) =
            self.table.parent.as_ref().and_then(|it| Some((it, it.live.as_ref()?)))
        else {
            return Ok(None);
        };
        let columns = live.columns.iter().filter(|column| column.class != Class::Bytes);
        let selected =
            columns.clone().map(|column| match self.table.parent_column(parent, &column.name) {
                value if column.class == Class::Bool => cx.dialect.to_text(sql!(
                    "CASE WHEN {value} THEN 'true' WHEN NOT {value} THEN 'false' END",
                    value
                )),
                value => cx.dialect.to_text(value),
            });
        let query = self.parent_query(Sql::join(", ", selected))?;
        let readers = Vec::from_iter(columns.clone().map(|_| Reader::Text));
        let cells = cx.conn.query(&query, &readers).await?.pop().unwrap_or_default();
        let members = columns.zip(cells).filter_map(|(column, cell)| {
            let value = match (cell.ok()?, &column.class) {
                (Value::Text(text), Class::Bool | Class::Int(_) | Class::Json(_)) => {
                    serde_json::from_str(&text).unwrap_or(JsonValue::String(text))
                }
                (Value::Text(text), _) => JsonValue::String(text),
                _ => JsonValue::Null,
            };
            Some((column.name.clone(), value))
        });
        Ok(Some(Json::unchecked(Map::from_iter(members).into())))
    }
}
