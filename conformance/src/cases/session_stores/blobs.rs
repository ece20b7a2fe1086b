//! The cases of [`BlobStore`]. It has no listing, so the cases of every store do not fit it.

use futures_util::stream;

use super::prelude::*;

register! {
    blobs: BlobStore, __blob_store_methods, __blobs_cases, alone
    blob_exact: BlobExact in self {
        bytes_and_type_return_exactly
        a_deleted_blob_is_gone_and_no_other
    }
    owner_isolation: OwnerIsolation in self { no_call_reaches_another_owners_blob }
    owner_erase: OwnerErase in self { an_erasure_is_bounded_and_leaves_nothing }
    write_atomic: WriteAtomic in self { a_stream_that_fails_leaves_nothing }
    write_durable: WriteDurable in self { a_blob_is_seen_by_another_handle_and_after_reopening }
    purge_bounded: PurgeBounded in self { a_purge_keeps_to_its_cut_off_and_limit }
    close_once: CloseOnce in self { a_closed_handle_refuses_calls_and_others_go_on }
    model_agrees: ModelAgrees in self { ; random_calls }
}

impl HasRecords for dyn BlobStore {}

async fn put(store: &dyn BlobStore, owner: &Owner, text: &str) -> Result<BlobKey> {
    let blob = NewBlob::bytes(text.to_owned()).mime_type(id("text/plain"));
    Ok(store.put_blob(owner, blob).await?.key)
}

async fn read(store: &dyn BlobStore, owner: &Owner, key: BlobKey) -> Result<Option<String>> {
    let Some(blob) = store.blob(owner, key).await? else { return Ok(None) };
    Ok(Some(String::from_utf8_lossy(&blob.into_bytes().await?).into_owned()))
}

async fn bytes_and_type_return_exactly(cx: &Cx) -> Outcome {
    let ((store, owner), mut rng) = (scene(cx).await?, cx.rng());
    let types =
        [None, Some("application/octet-stream"), Some("Text/HTML; charset=\"utf-8\""), None];
    for (size, mime_type) in [0, 1, 70_000, 300].into_iter().zip(types) {
        let bytes = Vec::from_iter(std::iter::repeat_with(|| rng.u8(..)).take(size));
        let pieces = bytes.chunks(9_000).flat_map(|piece| [piece, &[]]).map(Bytes::copy_from_slice);
        let mut blob = NewBlob::stream(stream::iter(Vec::from_iter(pieces.map(Ok))));
        blob.mime_type = mime_type.map(id);
        let stored = store.put_blob(&owner, blob).await?;
        let blob = exactly_one("the blob is found", store.blob(&owner, stored.key).await?)?;
        equal(
            "with its size and type",
            (blob.size, blob.mime_type.clone()),
            (size as u64, mime_type.map(id)),
        )?;
        equal("and its bytes", blob.into_bytes().await?, bytes)?;
        let urls = [Some(stored.url), store.blob_url(&owner, stored.key).await?];
        ensure(
            "it has a URL",
            urls.iter().all(|url| url.as_ref().is_some_and(|url| url.contains("://"))),
            "two URLs",
            &urls,
        )?;
    }
    Ok(())
}

async fn a_deleted_blob_is_gone_and_no_other(cx: &Cx) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let (gone, kept) = (put(&*store, &owner, "same").await?, put(&*store, &owner, "same").await?);
    for key in [gone, gone, BlobKey::generate()] {
        store.delete_blob(&owner, key).await?;
        equal("it has no bytes", read(&*store, &owner, key).await?, None)?;
        equal("and no URL", store.blob_url(&owner, key).await?, None)?;
    }
    equal(
        "another with the same bytes stays",
        read(&*store, &owner, kept).await?.as_deref(),
        Some("same"),
    )
}

async fn no_call_reaches_another_owners_blob(cx: &Cx) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let (key, name) = (put(&*store, &owner, "mine").await?, owner.id());
    let crafted = [
        format!("{name}/"),
        format!("x/../{name}"),
        name.to_uppercase(),
        name[1..].into(),
        "..".into(),
    ];
    let crafted = crafted.map(|name| Owner::new(owner.kind(), name)).into_iter().flatten();
    for other in crafted.filter(|other| *other != owner).chain(strangers(cx, &owner).await?) {
        equal("it reads nothing", read(&*store, &other, key).await?, None)?;
        equal("it gets no URL", store.blob_url(&other, key).await?, None)?;
        store.delete_blob(&other, key).await?;
        equal(
            "it purges nothing",
            store.purge_blobs(Purge::new(&other, Timestamp::MAX)).await?,
            0,
        )?;
        equal("it erases nothing", store.erase_blobs(&other, Limit::MAX).await?, 0)?;
    }
    equal("the blob is untouched", read(&*store, &owner, key).await?.as_deref(), Some("mine"))
}

async fn an_erasure_is_bounded_and_leaves_nothing(cx: &Cx) -> Outcome {
    let ((store, owner), mut keys) = (scene(cx).await?, Vec::new());
    for _ in 0..3 {
        keys.push(put(&*store, &owner, "x").await?);
    }
    for expected in [2, 1, 0] {
        equal("a batch keeps to its limit", store.erase_blobs(&owner, limit(2)).await?, expected)?;
    }
    for key in keys {
        equal("nothing can be read", read(&*store, &owner, key).await?, None)?;
    }
    Ok(())
}

async fn a_stream_that_fails_leaves_nothing(cx: &Cx) -> Outcome {
    let (store, owner) = scene(cx).await?;
    // The larger is past the size at which a bucket's upload goes in parts.
    for size in [10, 11 << 20] {
        let pieces = [Ok(vec![7; size].into()), Err(Error::conflict("the client hung up"))];
        let blob = NewBlob::stream(stream::iter(pieces)).mime_type(id("a/b"));
        like!(
            "the stream's error is returned",
            store.put_blob(&owner, blob).await,
            Err(Error::Conflict(_))
        )?;
    }
    equal("nothing is stored", store.erase_blobs(&owner, Limit::MAX).await?, 0)
}

async fn a_blob_is_seen_by_another_handle_and_after_reopening(cx: &Cx) -> Outcome {
    let owner = cx.owner().await?;
    let key = put(&*cx.handle(0).await?, &owner, "kept").await?;
    let seen = async |handle| Outcome::Ok(read(&*cx.handle(handle).await?, &owner, key).await?);
    equal("another handle sees it", seen(1).await?.as_deref(), Some("kept"))?;
    if !cx.profile.volatile {
        cx.restart().await?;
        equal("it is there after reopening", seen(0).await?.as_deref(), Some("kept"))?;
    }
    Ok(())
}

async fn a_purge_keeps_to_its_cut_off_and_limit(cx: &Cx) -> Outcome {
    cx.without_bystander();
    let (store, owner) = scene(cx).await?;
    for _ in 0..3 {
        put(&*store, &owner, "old").await?;
    }
    cx.pass().await;
    let cut_off = cx.now();
    cx.pass().await;
    let new = put(&*store, &owner, "new").await?;
    let every = if cx.profile.exclusive { Scope::All } else { Scope::from(&owner) };
    for (scope, expected) in [(Scope::from(&owner), 2), (every.clone(), 1), (every, 0)] {
        let purged = store.purge_blobs(Purge::new(scope, cut_off).limit(limit(2))).await?;
        equal("a purge counts what it removed, up to its limit", purged, expected)?;
    }
    equal("what is newer stays", read(&*store, &owner, new).await?.as_deref(), Some("new"))
}

async fn a_closed_handle_refuses_calls_and_others_go_on(cx: &Cx) -> Outcome {
    let ((closed, owner), open) = (scene(cx).await?, cx.handle(1).await?);
    closed.close().await;
    closed.close().await;
    let key = put(&*open, &owner, "x").await?;
    like!("a write is refused", put(&*closed, &owner, "x").await, Err(Error::Closed))?;
    like!("a read is refused", read(&*closed, &owner, key).await, Err(Error::Closed))
}

async fn random_calls(cx: &Cx) -> Outcome {
    random::agrees(
        cx,
        |memory| Arc::new(memory),
        async |store, draw, seen: &mut Vec<BlobKey>| {
            let (owner, key) =
                (&draw.owner.clone(), draw.recent(seen).unwrap_or_else(BlobKey::generate));
            Ok(match draw.rng.u8(..16) {
                0..=3 => {
                    seen.push(put(store, owner, draw.value().as_text()).await?);
                    shown(seen.last())
                }
                4..=9 => shown(read(store, owner, key).await?),
                10 | 11 => shown(store.blob_url(owner, key).await?.is_some()),
                12..=14 => shown(store.delete_blob(owner, key).await.is_ok()),
                _ => shown(store.erase_blobs(owner, Limit::MAX).await?),
            })
        },
    )
    .await
}
