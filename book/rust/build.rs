//! Finds the book's pages, so that nobody has to list them, and the listings that tests run.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rerun-if-changed=../README.md");
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("src");
    let (mut modules, mut names) = (String::new(), Vec::new());
    for page in pages(&root)? {
        let name = page.strip_prefix(&root)?.to_string_lossy().replace('\\', "/");
        let module = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        writeln!(modules, "#[doc = include_str!({page:?})] mod page_{module} {{}}")?;
        names.push(name);
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("doctests.rs"), modules)?;
    fs::write(out.join("pages.txt"), names.join("\n"))?;
    let start = fs::read_to_string(root.join("getting-started.md"))?;
    let program = start.split("```").find_map(|block| block.strip_prefix("rust,no_run"));
    fs::write(out.join("start.rs"), program.ok_or("getting-started.md has no program")?)?;
    let readme = fs::read_to_string(root.join("../../README.md"))?;
    let listings = readme.split("```").filter_map(|block| block.strip_prefix("rust"));
    for (number, listing) in listings.enumerate() {
        fs::write(out.join(format!("readme_{number}.rs")), listing)?;
    }
    Ok(())
}

fn pages(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            found.extend(pages(&path)?);
        } else if path.extension() == Some("md".as_ref()) && !path.ends_with("SUMMARY.md") {
            found.push(path);
        }
    }
    found.sort();
    Ok(found)
}
