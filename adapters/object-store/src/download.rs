//! Reads an object from a bucket a part at a time. The client's timeout covers a whole response,
//! so one response for all of it would cut a slow reader off.

use std::sync::Arc;

use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt as _};
use storewright::sessions::ByteStream;

use crate::failures::failure;

/// A slow network must bring this much within the client's timeout, which is 30 seconds by default.
const PART_BYTES: u64 = 4 << 20;

/// No part is asked for before the reader wants it. A blob never changes, so its parts fit together.
pub(crate) fn in_parts(objects: Arc<dyn ObjectStore>, path: Path, size: u64) -> ByteStream {
    let starts = stream::iter(0..size.div_ceil(PART_BYTES)).map(|part| part * PART_BYTES);
    let fetch = move |start: u64| {
        let (objects, path) = (objects.clone(), path.clone());
        async move { objects.get_range(&path, start..size.min(start + PART_BYTES)).await }
    };
    starts.then(fetch).map_err(failure).boxed()
}
