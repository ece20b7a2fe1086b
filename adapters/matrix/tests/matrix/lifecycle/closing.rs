//! `close.once`, as far as pools go. The conformance suite covers the calls.

use storewright::Lifecycle;

use crate::app::*;

on_stacks!(all: the_apps_pool_stays_open);

async fn the_apps_pool_stays_open(stack: Stack) {
    let app = stack.app(1).await;
    app.store.close().await;
    app.store.close().await;
    assert_fails!(send(&app.store, "chat", "1").await, Closed, "");
    let mut transaction = app.pool.begin(None).await;
    assert_fails!(send(&transaction.within(), "chat", "1").await, Closed, "");
    transaction.order(1).await;
    transaction.commit().await.unwrap();
    assert_eq!(app.orders().await, [1]);
    app.remove().await;
}

mod own_pool {
    use storewright::sql::SqlStore;
    use storewright_diesel::DieselStore;
    use storewright_seaorm::SeaOrmStore;

    use super::*;

    on_stacks!(connecting_servers: it_closes_after_the_last_store_and_its_calls);

    async fn it_closes_after_the_last_store_and_its_calls(stack: Stack) {
        let app = stack.app(1).await;
        let proxy = Proxy::before(&app.scratch.url).await;
        let handle: Box<dyn Fn() -> storewright::Result<SqlStore<'static>>>;
        let first = if stack.orm == Orm::Sea {
            let store = SeaOrmStore::connect(&proxy.url).await.unwrap();
            let first = SqlStore::clone(&store);
            handle = Box::new(move || Ok(SqlStore::clone(&*store.handle()?)));
            first
        } else {
            let store = DieselStore::connect(&proxy.url).await.unwrap();
            let first = SqlStore::clone(&store);
            handle = Box::new(move || Ok(SqlStore::clone(&*store.handle()?)));
            first
        };
        let last = handle().unwrap();
        drop(handle().unwrap());
        first.close().await;
        first.close().await;
        send(&last, "chat", "1").await.unwrap();

        let mut holder = app.pool.begin(None).await;
        send(&holder.within(), "chat", "2").await.unwrap();
        let (calling, closing) = (last.clone(), last.clone());
        let call = tokio::spawn(async move { send(&calling, "chat", "3").await });
        assert_waiting(&call).await;
        let close = tokio::spawn(async move { closing.close().await });
        assert_waiting(&close).await;
        assert!(proxy.connections() > 0);
        holder.commit().await.unwrap();
        close.await.unwrap();
        call.await.unwrap().unwrap();

        proxy.await_no_connections().await;
        assert_fails!(handle(), Closed, "");
        assert_eq!(drain(&app.store).await, ["1", "2", "3"]);
        app.remove().await;
    }
}
