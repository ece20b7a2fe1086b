//! Blobs in a bucket that misbehaves, which a small HTTP server stands in for.

use std::time::Duration;

use axum::Router;
use axum::http::{HeaderMap, Method, StatusCode};
use futures_util::TryStreamExt as _;
use object_store::aws::AmazonS3Builder;
use object_store::{ClientOptions, RetryConfig};
use storewright::sessions::{BlobKey, BlobStore, NewBlob};
use storewright::{Error, Limit};
use storewright_object_store::ObjectBlobs;

use crate::app::*;

const TIMEOUT: Duration = Duration::from_secs(3);

async fn served_by(server: Router) -> ObjectBlobs {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, server).into_future());
    #[allow(deprecated, reason = "reqwest wants a provider, even for plain HTTP")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // With an endpoint and a key, the client looks for nothing else.
    let bucket = AmazonS3Builder::new()
        .with_endpoint(endpoint)
        .with_client_options(ClientOptions::new().with_allow_http(true).with_timeout(TIMEOUT))
        .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() })
        .with_bucket_name("files")
        .with_region("us-east-1")
        .with_access_key_id("key")
        .with_secret_access_key("secret");
    ObjectBlobs::presigned(bucket.build().unwrap())
}

#[tokio::test]
async fn each_status_is_told_apart_on_every_call() {
    for (status, is_retryable, text) in [
        (400, false, "refused the request"),
        (403, false, "credentials or rights"),
        (404, false, "the bucket does not exist"),
        (429, true, "failed"),
        (503, true, "failed"),
    ] {
        let status = StatusCode::from_u16(status).unwrap();
        let blobs = served_by(Router::new().fallback(async move || status)).await;
        let (owner, key) = (owner(), BlobKey::generate());
        let errors: [Error; 5] = [
            blobs.put_blob(&owner, NewBlob::bytes("x")).await.unwrap_err(),
            blobs.blob(&owner, key).await.map(drop).unwrap_err(),
            blobs.blob_url(&owner, key).await.unwrap_err(),
            blobs.delete_blob(&owner, key).await.unwrap_err(),
            blobs.erase_blobs(&owner, Limit::ONE).await.unwrap_err(),
        ];
        for error in errors {
            assert!(error.to_string().contains(text), "{status}: {}", causes(&error));
            assert_eq!(error.is_retryable(), is_retryable, "{status}: {error}");
        }
    }
}

#[tokio::test]
async fn a_reader_slower_than_the_timeout_gets_all_of_a_blob_of_format_1() {
    const SIZE: usize = 24 << 20;
    let object = async |method: Method, asked: HeaderMap| {
        let range =
            asked.get("range").map(|range| range.to_str().unwrap()["bytes=".len()..].to_owned());
        let (from, to) = range.as_ref().and_then(|range| range.split_once('-')).unzip();
        let (from, to) = (
            from.map_or(0, |it| it.parse().unwrap()),
            to.map_or(SIZE - 1, |it| it.parse().unwrap()),
        );
        let headers = [
            ("content-length", (to + 1 - from).to_string()),
            ("content-range", format!("bytes {from}-{to}/{SIZE}")),
            ("etag", "1".to_owned()),
            ("last-modified", "Thu, 01 Jan 2026 00:00:00 GMT".to_owned()),
            ("x-amz-meta-storewright-type", "image/png".to_owned()),
        ];
        let status = if range.is_some() { StatusCode::PARTIAL_CONTENT } else { StatusCode::OK };
        (status, headers, vec![7u8; if method == Method::HEAD { 0 } else { to + 1 - from }])
    };
    let blobs = served_by(Router::new().fallback(object)).await;
    let mut blob = blobs.blob(&owner(), BlobKey::generate()).await.unwrap().unwrap();
    assert_eq!(blob.mime_type.unwrap().to_string(), "image/png");
    let mut read = blob.content.try_next().await.unwrap().unwrap().len();
    tokio::time::sleep(TIMEOUT + Duration::from_millis(200)).await;
    while let Some(piece) = blob.content.try_next().await.unwrap() {
        read += piece.len();
    }
    assert_eq!(read, SIZE);
}

#[tokio::test]
async fn a_url_that_no_bucket_would_honour_is_refused_before_the_upload() {
    let blobs = served_by(Router::new()).await;
    for lifetime in [Duration::ZERO, Duration::from_hours(7 * 24 + 1)] {
        let put =
            blobs.clone().url_lifetime(lifetime).put_blob(&owner(), NewBlob::bytes("x")).await;
        assert_fails!(put, Invalid, "a second to a week");
    }
}

#[tokio::test]
async fn a_folder_that_cannot_hold_files_is_no_outage() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("taken"), "a file").unwrap();
    let blobs = ObjectBlobs::folder(&folder).unwrap().prefix("taken");
    assert_fails!(blobs.put_blob(&owner(), NewBlob::bytes("x")).await, Backend, "refused");
}
