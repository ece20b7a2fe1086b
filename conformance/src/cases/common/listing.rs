//! The paging laws, for a store's listings other than that of its [`Records`].

use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use storewright::Cursor;

use super::prelude::*;

/// A listing of five records.
pub(crate) struct Listing {
    expected: Vec<Json>,
    read: Box<dyn Fn(PageRequest) -> LocalBoxFuture<'static, Result<Page<Json>>>>,
}

/// Declares a module of three cases on the [`Listing`] that `$stock(cx)` makes.
macro_rules! paged {
    ($module:ident, $stock:path) => {
        mod $module {
            use super::*;

            pub(super) async fn a_page_keeps_to_its_limit(cx: &Cx) -> Outcome {
                $stock(cx).await?.check_bounded().await
            }

            pub(super) async fn a_walk_yields_each_once(cx: &Cx) -> Outcome {
                $stock(cx).await?.check_complete().await
            }

            pub(super) async fn a_malformed_cursor_is_invalid(cx: &Cx) -> Outcome {
                $stock(cx).await?.checks_its_cursor().await
            }
        }
    };
}

pub(crate) use paged;

impl Listing {
    pub(crate) fn new(
        expected: impl IntoIterator<Item = Json>,
        read: impl AsyncFn(PageRequest) -> Result<Page<Json>> + 'static,
    ) -> Self {
        let read = Rc::new(read);
        let read = move |page| {
            let read = Rc::clone(&read);
            Box::pin(async move { read(page).await }) as _
        };
        Self { expected: expected.into_iter().collect(), read: Box::new(read) }
    }

    pub(crate) async fn check_bounded(self) -> Outcome {
        let page = (self.read)(first(2)).await?;
        equal("a page holds what its limit allows", &page.records[..], &self.expected[..2])
    }

    pub(crate) async fn check_complete(self) -> Outcome {
        let listed = walk(2, async |page| (self.read)(page).await).await?;
        equal("a walk yields every record in order", listed, self.expected)
    }

    pub(crate) async fn checks_its_cursor(self) -> Outcome {
        let page = (self.read)(after(&Cursor::new("nonsense")?, 10)).await;
        like!("a malformed cursor is invalid", page, Err(Error::Invalid(_)))
    }
}
