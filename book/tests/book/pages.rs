use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub const PAGES: &str = include_str!(concat!(env!("OUT_DIR"), "/pages.txt"));

pub fn path(page: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(page)
}

#[test]
fn the_summary_lists_exactly_the_pages() -> io::Result<()> {
    let summary = fs::read_to_string(path("SUMMARY.md"))?;
    let links = summary.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
    let listed: BTreeSet<_> = links.map(|link| link.trim_start_matches("./")).collect();
    let pages: BTreeSet<_> = PAGES.lines().collect();
    assert!(pages.is_subset(&listed), "missing from SUMMARY.md: {:?}", &pages - &listed);
    assert!(listed.is_subset(&pages), "in SUMMARY.md, but not pages: {:?}", &listed - &pages);
    Ok(())
}

#[test]
fn no_rust_listing_escapes_the_compiler() -> io::Result<()> {
    for page in PAGES.lines() {
        let text = fs::read_to_string(path(page))?;
        for listing in text.split("```").skip(1).step_by(2) {
            let (tags, code) = listing.split_once('\n').unwrap_or_default();
            assert!(!tags.contains("ignore"), "{page} has an `ignore` listing");
            let is_excerpt =
                code.lines().all(|line| line.is_empty() || line.starts_with("{{#include "));
            assert!(tags != "rs" || is_excerpt, "{page} has code of its own in an `rs` listing");
        }
    }
    Ok(())
}

// mdBook renders an unknown anchor as an empty listing.
#[test]
fn every_excerpt_exists() {
    for page in PAGES.lines() {
        let text = fs::read_to_string(path(page)).unwrap();
        for rest in text.split("{{#include ").skip(1) {
            let target = rest.split_once("}}").unwrap().0.trim();
            let (file, anchor) = target.split_once(':').unwrap_or((target, ""));
            let source = fs::read_to_string(path(page).with_file_name(file))
                .unwrap_or_else(|error| panic!("{page} includes {file}: {error}"));
            let marker = format!("ANCHOR: {anchor}");
            let found = anchor.is_empty() || source.lines().any(|line| line.ends_with(&marker));
            assert!(found, "{page} includes {target}, which has no such anchor");
        }
    }
}
