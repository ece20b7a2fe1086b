//! Skills as people save them.

use std::fs;

use storewright::Result;
use storewright::knowledge::SkillBundle;
use tempfile::TempDir;

const MANIFEST: &str = "name = \"triage\"\nversion = \"1.2.3\"\ndescription = \"\"\"\nSorts\ntickets\"\"\"\nsecrets = [\"smtp\"]\n";

fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in [("skill.toml", MANIFEST.as_bytes())].iter().chain(files) {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}

fn refusal(folder: &TempDir) -> String {
    SkillBundle::from_folder(folder).unwrap_err().to_string()
}

#[test]
fn line_ends_marks_and_hidden_files_change_no_digest() -> Result<()> {
    let plain = SkillBundle::from_folder(folder(&[("more/prompt.md", b"Be\nkind\n")]))?;
    assert_eq!(plain.manifest().reference().to_string(), "triage@1.2.3");
    assert_eq!(
        Vec::from_iter(plain.files().iter().map(|(path, text)| (path.as_str(), text.as_str()))),
        [("more/prompt.md", "Be\nkind\n")]
    );
    for end in ["\r\n", "\r"] {
        let [manifest, prompt] =
            [MANIFEST, "Be\nkind\n"].map(|text| format!("\u{feff}{}", text.replace('\n', end)));
        let files = [
            ("skill.toml", manifest.as_bytes()),
            ("more/prompt.md", prompt.as_bytes()),
            (".DS_Store", b"\xff"),
            (".git/HEAD", b""),
        ];
        assert_eq!(SkillBundle::from_folder(folder(&files))?, plain);
    }
    Ok(())
}

#[test]
fn a_refusal_names_the_file_and_the_cause() {
    let with = |old, new| MANIFEST.replace(old, new).into_bytes();
    let cases = [
        ("skill.toml", with("1.2.3", "1.2"), "must be exact"),
        ("skill.toml", with("triage", "Triage"), "lower-case"),
        ("skill.toml", with("secrets", "secret"), "unknown field `secret`"),
        ("skill.toml", with("version = \"1.2.3\"", ""), "missing field `version`"),
        ("prompt.md", b"\xff\xfeB\0e\0".to_vec(), "UTF-8"),
        ("prompt.md", vec![b'x'; (256 << 10) + 1], "256 KiB"),
        ("prompt.md", vec![b'x'; 1 << 20], "256 KiB"),
    ];
    for (name, bytes, cause) in cases {
        let error = refusal(&folder(&[(name, &bytes)]));
        assert!(error.contains(name) && error.contains(cause), "{error}");
    }
    assert!(refusal(&TempDir::new().unwrap()).contains("skill.toml"));
    let names = Vec::from_iter((0..65).map(|number| number.to_string()));
    assert!(
        refusal(&folder(&Vec::from_iter(names.iter().map(|name| (name.as_str(), &b""[..])))))
            .contains("64")
    );
}

#[cfg(unix)]
#[test]
fn a_link_may_not_leave_the_folder() -> Result<()> {
    use std::os::unix::fs::symlink;

    let outside = folder(&[("private/key", b"secret")]);
    for target in ["private/key", "private"] {
        let skill = folder(&[]);
        symlink(outside.path().join(target), skill.path().join("link")).unwrap();
        assert!(refusal(&skill).ends_with("link: is a link that leaves the skill's folder"));
    }
    let skill = folder(&[("a.md", b"words")]);
    symlink("a.md", skill.path().join("b.md")).unwrap();
    assert_eq!(SkillBundle::from_folder(&skill)?.files()["b.md"].as_str(), "words");
    // An editor's lock file.
    symlink("nowhere", skill.path().join(".#a.md")).unwrap();
    assert_eq!(SkillBundle::from_folder(&skill)?.files().len(), 2);
    symlink(".", skill.path().join("again")).unwrap();
    assert!(refusal(&skill).contains("again"));
    Ok(())
}

#[cfg(unix)]
#[test]
fn links_cannot_multiply_the_walk() {
    let skill = folder(&[]);
    let level = |depth: u32| skill.path().join(depth.to_string());
    (0..14).for_each(|depth| fs::create_dir(level(depth)).unwrap());
    for (depth, name) in (0..13).flat_map(|depth| [(depth, "a"), (depth, "b")]) {
        std::os::unix::fs::symlink(level(depth + 1), level(depth).join(name)).unwrap();
    }
    assert!(refusal(&skill).ends_with("has more than 4096 files and folders"));
}
