//! Where this process goes on with work that takes many calls. It is only a hint: a process that
//! lacks it starts from the beginning, and comes to the same result.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::Digest;
use crate::sql::query::Position;

/// The most purges that are remembered at once.
const MOST_BOOKMARKS: usize = 1_024;

/// How far a walk over all sessions has come. It goes on over the index of their tags, where it
/// finds the sessions that the app has deleted.
#[derive(Clone)]
pub(crate) enum TagWalk {
    Sessions(Option<Position>),
    Entries(Option<Position>),
}

/// Where each unfinished purge stopped, by a digest of what it removes.
#[derive(Default)]
pub(crate) struct Bookmarks(Mutex<HashMap<Digest, Position>>);

impl Bookmarks {
    pub(crate) fn get(&self, purge: &Digest) -> Option<Position> {
        self.lock().get(purge).cloned()
    }

    pub(crate) fn set(&self, purge: Digest, position: Option<Position>) {
        let mut bookmarks = self.lock();
        bookmarks.remove(&purge);
        if bookmarks.len() == MOST_BOOKMARKS {
            bookmarks.clear();
        }
        bookmarks.extend(position.map(|position| (purge, position)));
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Digest, Position>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
