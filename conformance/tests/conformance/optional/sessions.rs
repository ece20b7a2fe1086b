use storewright::sessions::*;

use super::prelude::*;

storewright::__session_store_methods!(flawed {});

pub fn flaws() -> Vec<Flaw> {
    vec![
        Flaw::new(Law::ValueExact, "loses NUL").change_argument(|new: &mut NewSession| {
            new.tags = changed(&new.tags, |value| value.replace("a\\u0000", "a"))
        }),
        Flaw::new(Law::WriteAtomic, "writes the record and then its tags")
            .create_session(async |s, owner, new| {
                s.create_session(owner, new.tags(Tags::new())).await
            })
            .create_session(async |s, owner, new| {
                s.delete_session(owner, &new.id).await?;
                s.create_session(owner, new).await
            }),
        Flaw::new(Law::OwnerIsolation, "cleans up every owner")
            .change_argument(|cleanup: &mut Cleanup| cleanup.scope = Scope::All),
        Flaw::new(Law::SessionIdempotent, "replaces a session")
            .also(Law::ModelAgrees)
            .create_session(async |s, owner, new| {
                s.delete_session(owner, &new.id).await?;
                s.create_session(owner, new).await
            }),
        Flaw::new(Law::SessionIdempotent, "the look for the id races").create_session(
            async |s, owner, new| {
                let is_new = s.session(owner, &new.id).await?.is_none();
                gap();
                Ok(Written::new(is_new, s.create_session(owner, new).await?.into_inner()))
            },
        ),
        Flaw::new(Law::SessionActivity, "never moves the time").session(async |s, owner, id| {
            let mut found = s.session(owner, id).await?;
            found.iter_mut().for_each(|it| it.updated_at = it.created_at);
            Ok(found)
        }),
        Flaw::new(Law::SessionTags, "ignores the case of a value").change_argument(
            |new: &mut NewSession| new.tags = changed(&new.tags, str::to_lowercase),
        ),
        Flaw::new(Law::SessionCascade, "leaves the messages").delete_session(
            async |s, owner, id| {
                let kept = s
                    .messages(owner, id, Order::OldestFirst, PageRequest::default())
                    .await?
                    .records;
                let deleted = s.delete_session(owner, id).await?;
                for message in kept {
                    s.append_message(
                        owner,
                        id,
                        NewMessage::new(message.key.unwrap(), message.role, message.content),
                    )
                    .await?;
                }
                Ok(deleted)
            },
        ),
        Flaw::new(Law::SessionCleanup, "ignores the tags")
            .change_argument(|cleanup: &mut Cleanup| cleanup.tags = Tags::new()),
        Flaw::new(Law::SessionCleanup, "ignores its limit")
            .change_argument(|cleanup: &mut Cleanup| cleanup.limit = Limit::MAX),
    ]
}

fn changed(tags: &Tags, change: fn(&str) -> String) -> Tags {
    tags.iter().try_fold(Tags::new(), |tags, (name, value)| tags.with(name, change(value))).unwrap()
}
