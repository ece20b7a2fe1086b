//! Blobs in a folder, and on an S3 server.

use std::process::Command;
use std::time::Duration;

use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use object_store::aws::AmazonS3Builder;
use storewright::sessions::{BlobStore, Bytes, NewBlob};
use storewright::{Limit, ManualClock, Owner, Result, async_trait};
use storewright_conformance::{Fixture, FixtureResult, Profile, suite};
use storewright_object_store::ObjectBlobs;
use tempfile::TempDir;

/// A prefix of its own on the S3 server, or else a folder.
struct BlobLocation {
    folder: TempDir,
    is_s3: bool,
}

impl BlobLocation {
    async fn new(is_s3: bool) -> Self {
        Self { folder: TempDir::new().unwrap(), is_s3 }
    }

    fn blobs(&self) -> Result<ObjectBlobs> {
        if !self.is_s3 {
            return ObjectBlobs::folder(self.folder.path());
        }
        let url = std::env::var("STOREWRIGHT_TEST_S3_URL")
            .expect("STOREWRIGHT_TEST_S3_URL is set; see `.ci/servers`");
        let url = url::Url::parse(&url).unwrap();
        #[allow(deprecated, reason = "reqwest wants a provider, even for plain HTTP")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // With an endpoint and a key, the client looks for nothing else.
        let bucket = AmazonS3Builder::new()
            .with_endpoint(url.origin().ascii_serialization())
            .with_allow_http(true)
            .with_bucket_name(&url.path()[1..])
            .with_region("us-east-1")
            .with_access_key_id(url.username())
            .with_secret_access_key(url.password().unwrap());
        let name = self.folder.path().file_name().unwrap().to_str().unwrap();
        Ok(ObjectBlobs::presigned(bucket.build().unwrap()).prefix(&format!("cases/{name}")))
    }
}

#[async_trait]
impl Fixture for BlobLocation {
    type Store = ObjectBlobs;

    async fn open(&self, _: Option<ManualClock>) -> FixtureResult<ObjectBlobs> {
        Ok(self.blobs()?)
    }

    fn profile(&self) -> Profile {
        Profile::new().exclusive()
    }

    async fn teardown(&self) -> FixtureResult {
        let all = storewright::Purge::new(storewright::Scope::All, storewright::Timestamp::MAX);
        Ok(self.blobs()?.purge_blobs(all).await.map(drop)?)
    }
}

suite!(folder, BlobLocation::new(false), [blobs]);
suite!(
    #[ignore = "needs S3"]
    s3,
    BlobLocation::new(true),
    [blobs]
);

#[tokio::test]
#[ignore = "needs S3"]
async fn s3_a_presigned_url_serves_the_bytes_and_nothing_else() -> FixtureResult {
    let (place, owner, bytes) =
        (BlobLocation::new(true).await, Owner::user("1")?, Vec::from_iter(0..=255));
    let blobs = place.blobs()?;
    let stored = blobs
        .put_blob(&owner, NewBlob::bytes(bytes.clone()).mime_type("image/png".parse()?))
        .await?;
    let other = blobs.put_blob(&owner, NewBlob::bytes("other")).await?;
    let brief =
        blobs.url_lifetime(Duration::from_mins(1)).blob_url(&owner, stored.key).await?.unwrap();
    let client = reqwest::Client::builder().no_proxy().build()?;
    for (url, seconds) in [(&stored.url, 3_600), (&brief, 60)] {
        assert!(url.contains(&format!("X-Amz-Expires={seconds}&")), "{url}");
        let response = client.get(url).send().await?.error_for_status()?;
        assert_eq!(response.headers()["content-type"], "image/png");
        assert_eq!(response.bytes().await?, bytes);
    }
    let swapped = stored.url.replace(&stored.key.to_string(), &other.key.to_string());
    for url in [swapped.as_str(), stored.url.split('?').next().unwrap()] {
        assert_eq!(client.get(url).send().await?.status(), 403);
    }
    place.teardown().await
}

#[tokio::test]
async fn folder_erasure_takes_an_upload_that_a_crash_cut_off() -> FixtureResult {
    let (place, owner, other) =
        (BlobLocation::new(false).await, Owner::user("1")?, Owner::user("2")?);
    let blobs = place.blobs()?;
    let kept = blobs.put_blob(&other, NewBlob::bytes("theirs")).await?;
    let stored = blobs.put_blob(&owner, NewBlob::bytes("ours")).await?;
    let file = url::Url::parse(&stored.url)?.to_file_path().unwrap();
    let unfinished = file.with_file_name(format!("{}#1", stored.key));
    std::fs::copy(file, &unfinished)?;
    for expected in [1, 0, 0] {
        assert_eq!(blobs.erase_blobs(&owner, Limit::MAX).await?, expected);
    }
    assert!(!unfinished.exists());
    assert!(blobs.blob(&other, kept.key).await?.is_some());
    Ok(())
}

#[test]
#[ignore = "writes 256 MB"]
fn folder_streams_256_mb_in_bounded_memory() {
    streams(false);
}

#[test]
#[ignore = "needs S3"]
fn s3_streams_256_mb_in_bounded_memory() {
    streams(true);
}

/// Runs the calling test again in a process of its own, whose peak memory is then the blob's doing.
fn streams(is_s3: bool) {
    const ALONE: &str = "STOREWRIGHT_TEST_ALONE";
    if std::env::var_os(ALONE).is_none() {
        let mut again = Command::new(std::env::current_exe().unwrap());
        let again = again.args([
            "--ignored",
            "--nocapture",
            "--exact",
            std::thread::current().name().unwrap(),
        ]);
        let output = again.env(ALONE, "1").output().unwrap();
        let printed =
            String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
        return println!("{printed}");
    }
    let before = peak_megabytes();
    tokio::runtime::Runtime::new().unwrap().block_on(copy(is_s3)).unwrap();
    let grown = peak_megabytes() - before;
    println!("the peak grew by {grown} MB");
    assert!(grown < 128);
}

async fn copy(is_s3: bool) -> Result<()> {
    const PIECE: usize = 1 << 20;
    let (place, owner) = (BlobLocation::new(is_s3).await, Owner::user("1")?);
    let (blobs, piece) = (place.blobs()?, |number: u8| Bytes::from(vec![number; PIECE]));
    let key = blobs
        .put_blob(&owner, NewBlob::stream(stream::iter(0..=255).map(piece).map(Ok)))
        .await?
        .key;
    let (mut blob, mut read) = (blobs.blob(&owner, key).await?.unwrap(), 0);
    while let Some(mut bytes) = blob.content.try_next().await? {
        while !bytes.is_empty() {
            let part = bytes.split_to(bytes.len().min(PIECE - read % PIECE));
            assert!(part == vec![(read / PIECE) as u8; part.len()], "other bytes at {read}");
            read += part.len();
        }
    }
    assert_eq!((read, blob.size), (256 * PIECE, 256 << 20));
    blobs.erase_blobs(&owner, Limit::ONE).await.map(drop)
}

fn peak_megabytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<usize>().unwrap() / 1_024
}
