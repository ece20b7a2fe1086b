//! Schemas, each with the flags that adopt it.

use std::path::Path;

use storewright_matrix::{Scratch, Server};

use crate::run::{RunOutput, storewright};

pub struct App {
    pub name: &'static str,
    pub schema: &'static str,
    pub tables: &'static str,
    pub answers: &'static str,
}

pub const HELPDESK: App = App {
    name: "helpdesk",
    schema: include_str!("../../../adapters/matrix/schemas/helpdesk.sqlite.sql"),
    tables: "--read-query SELECT body FROM replies WHERE ticket_id = ? AND NOT private AND deleted_at IS NULL ORDER BY created_at, id",
    answers: "--fill messages.channel=agent",
};

pub const NOTEBOOK: App = App {
    name: "notebook",
    schema: include_str!("../../../adapters/matrix/schemas/notebook.sqlite.sql"),
    tables: "--table messages=chat_message",
    answers: "",
};

pub const CHAT: App = App {
    name: "chat",
    schema: include_str!("../../../adapters/matrix/schemas/chat.postgres.sql"),
    tables: "--table messages=Message  --table entities=Artifact",
    answers: "",
};

pub const SHOP: App = App {
    name: "shop",
    schema: include_str!("../../../adapters/matrix/schemas/shop.mysql.sql"),
    tables: "--table messages=bot_message  --table outbound=sms_outbox",
    answers: "--labels messages.role=user:0,assistant:1,tool:2  --no-internal messages
              --fill messages.locale=en-GB  --without messages.overflow",
};

pub const ODD_SQLITE: App = App {
    name: "odd",
    schema: include_str!("schemas/odd.sqlite.sql"),
    tables: "--table messages=order",
    answers: r#"--visible messages.is_deleted=0  --no-internal messages  --fill messages.table=0.50
                --fill messages.it's "2"=1.5  --fill messages.match={"a\u0001":[5000000000]}
                --fill messages.public id=@uuid  --fill messages.updatedAt=@now
                --fill messages.by=@owner  --fill messages.ulid=@uuid  --ignore messages.key"#,
};

pub const ODD_POSTGRES: App = App {
    name: "odd",
    schema: include_str!("schemas/odd.postgres.sql"),
    tables: "--table messages=Bot.select  --table approvals=sign_offs
             --table inbound=hooks  --table outbound=mails",
    answers: r##"--column messages.content=fn  --visible messages.status=shown
                --visible messages.deleted on=null  --internal messages.status=hidden
                --fill messages.mood=it's odd  --fill messages.label="#\  --fill messages.cost=0.50
                --fill messages.tags={it's}  --fill messages.updated_at=@now
                --column outbound.last_error=problem"##,
};

pub const ODD_MYSQL: App = App {
    name: "odd",
    schema: include_str!("schemas/odd.mysql.sql"),
    tables: "--table messages=chat line",
    answers: "--visible messages.hidden=false  --internal messages.hidden=true
              --fill messages.mod=0.50  --fill messages.a`b=x",
};

pub const FORKS: App = App {
    name: "forks",
    schema: include_str!("schemas/forks.postgres.sql"),
    tables: "--read-query WITH RECURSIVE line AS (SELECT * FROM thread_messages WHERE thread_id = $1 AND parent_id IS NULL \
             UNION ALL SELECT m.* FROM thread_messages m JOIN line ON m.id = line.active_child_id) SELECT speaker, blocks FROM line",
    answers: "--cascade messages=stars",
};

pub const EXCHANGES: App = App {
    name: "exchanges",
    schema: include_str!("schemas/exchanges.sqlite.sql"),
    tables: "--read-query SELECT prompt, response FROM chat_turns WHERE chat_id = 'c-1' AND status = 'complete' \
             AND model IS NOT NULL ORDER BY created_at DESC LIMIT 50",
    answers: "",
};

pub const INBOX: App = App {
    name: "inbox",
    schema: include_str!("schemas/inbox.mysql.sql"),
    tables: "--read-query WITH RECURSIVE line AS (SELECT m.* FROM messages m JOIN conversations c ON m.id = c.current_message_id \
             WHERE c.id = :id UNION ALL SELECT m.* FROM messages m JOIN line ON m.id = line.parent_id) \
             SELECT sender_id, body FROM line WHERE kind = 'text' ORDER BY id",
    answers: "",
};

/// A whole database with an app's tables.
pub struct Site {
    pub scratch: Scratch,
}

impl Site {
    pub async fn new(server: Server, schema: &str) -> Self {
        let scratch = match server {
            // These schemas name schemas of their own.
            Server::Postgres => Scratch::postgres_database("").await,
            _ => Scratch::new(server).await,
        };
        scratch.execute(schema).await;
        Self { scratch }
    }

    pub fn adopt(&self, folder: &Path, args: &str) -> RunOutput {
        storewright(folder, &format!("adopt  --database-url {}  {args}", self.scratch.url))
    }

    pub async fn remove(self) {
        self.scratch.remove().await;
    }
}
