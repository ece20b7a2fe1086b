//! The modules of `sql` are layers: each names only those that `sql/mod.rs` lists before it.

use std::fs;
use std::path::{Path, PathBuf};

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(Some(path.with_extension("rs")).filter(|file| file.exists())),
    }
}

#[test]
fn no_layer_of_sql_names_a_higher_one() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/sql");
    let list = fs::read_to_string(root.join("mod.rs")).unwrap();
    let declared = list.lines().filter_map(|line| line.strip_suffix(';')?.split_once("mod "));
    let layers: Vec<_> = declared.map(|(_, name)| name).collect();
    assert_eq!(layers.len(), 13);
    for (height, layer) in layers.iter().enumerate() {
        let files = sources(&root.join(layer));
        assert!(!files.is_empty(), "{layer}");
        for file in files {
            let text = fs::read_to_string(&file).unwrap();
            let code = text.split("#[cfg(test)]").next().unwrap();
            for path in code.split("crate::sql::").skip(1) {
                let name = path.split(|c: char| !c.is_alphanumeric()).next().unwrap();
                assert!(layers[..=height].contains(&name), "{} names `{name}`", file.display());
            }
            // A path that climbs out of the layer would get past the check above.
            let depth = file.strip_prefix(&root).unwrap().components().count();
            let depth = depth - usize::from(file.ends_with("mod.rs"));
            assert!(!code.contains(&"super::".repeat(depth)), "{}", file.display());
        }
    }
}
