use std::fs;

use storewright_matrix::{Scratch, Server};
use storewright_roles::TableDef;
use tempfile::tempdir;

use crate::run::{storewright, tree};

#[test]
fn a_file_that_exists_is_replaced_only_when_asked() {
    let folder = tempdir().unwrap();
    let (root, readme) = (folder.path(), folder.path().join("README.md"));
    fs::write(&readme, "mine").unwrap();
    storewright(root, "new .  --orm diesel").exits(4).says("README.md").says("--force");
    assert_eq!(
        (tree(root), fs::read_to_string(&readme).unwrap()),
        (vec![readme.clone()], "mine".into())
    );

    storewright(root, "new .  --orm diesel  --force").exits(0);
    assert!(fs::read_to_string(&readme).unwrap().contains("cargo run"));
}

#[test]
fn a_migration_that_is_written_again_keeps_its_version() {
    let folder = tempdir().unwrap();
    let earlier = folder.path().join("migrations/2020-01-01-000000_create_messages");
    fs::create_dir_all(&earlier).unwrap();
    storewright(folder.path(), "model messages  --orm diesel  --out .").exits(0);
    assert_eq!(tree(earlier.parent().unwrap()), [earlier.join("down.sql"), earlier.join("up.sql")]);
}

#[test]
fn a_write_that_fails_halfway_is_taken_back() {
    let folder = tempdir().unwrap();
    let root = folder.path();
    // `tests` comes last, and cannot become a folder.
    for name in ["Cargo.toml", "tests"] {
        fs::write(root.join(name), "mine").unwrap();
    }
    storewright(root, "new .  --orm seaorm  --force").exits(4).says("cannot write");
    assert_eq!(tree(root), [root.join("Cargo.toml"), root.join("tests")]);
    assert_eq!(fs::read_to_string(root.join("Cargo.toml")).unwrap(), "mine");
}

#[test]
fn any_folder_gives_a_crate_name_and_the_kit_comes_from_where_it_is_told() {
    let folder = tempdir().unwrap();
    let git = r#"storewright = { git = "https://example.com/a\"b" }"#;
    for (dir, args, name, source) in [
        ("My Bot", "", "my-bot", r#"storewright = { version = "0."#),
        ("2", r#"--kit-git https://example.com/a"b"#, "app-2", git),
        ("diesel", "", "app-diesel", "storewright-diesel = { version"),
    ] {
        storewright(folder.path(), &format!("new {dir}  --orm diesel  {args}")).exits(0);
        let manifest = fs::read_to_string(folder.path().join(dir).join("Cargo.toml")).unwrap();
        assert!(
            manifest.contains(&format!("name = {name:?}")) && manifest.contains(source),
            "{manifest}"
        );
    }
    storewright(folder.path(), "new app  --orm diesel  --kit-path .")
        .exits(2)
        .says("not a checkout");
}

#[test]
fn a_starter_is_written_for_every_orm_and_database() {
    let folder = tempdir().unwrap();
    for orm in ["seaorm", "diesel"] {
        for database in ["postgres", "mysql", "mariadb"] {
            let name = format!("{orm}-{database}");
            storewright(folder.path(), &format!("new {name}  --orm {orm}  --database {database}"))
                .exits(0);
            let workflow =
                fs::read_to_string(folder.path().join(name).join(".github/workflows/ci.yml"));
            assert!(workflow.unwrap().contains(&format!("TEST_DATABASE_URL: {database}://")));
        }
    }
}

/// `adopt` runs the store's own check, and finds nothing to ask or to add.
#[tokio::test]
async fn the_table_that_model_makes_for_any_role_fits_as_it_is() {
    for role in TableDef::all_mappable().map(|role| role.name) {
        let (folder, scratch) = (tempdir().unwrap(), Scratch::new(Server::Sqlite).await);
        let root = folder.path();
        storewright(root, &format!("model {role}  --orm seaorm"))
            .exits(0)
            .says(&format!("#[storewright({role})]"));
        assert_eq!(tree(root), [""; 0].map(std::path::PathBuf::from));

        storewright(root, &format!("model {role}  --orm diesel  --table my table  --out model"))
            .exits(0);
        let up = tree(&root.join("model/migrations")).pop().unwrap();
        scratch.execute(&fs::read_to_string(up).unwrap()).await;
        let marks = if role == "messages" { "--no-internal messages" } else { "" };
        let adopt =
            format!("adopt  --database-url {}  --orm seaorm  --out app  {marks}", scratch.url);
        let ran = storewright(root, &format!("{adopt}  --table {role}=my table")).exits(0);
        let adds =
            ran.out.lines().filter(|line| line.contains("adds") && !line.contains("overflow"));
        assert_eq!(adds.collect::<Vec<_>>(), [""; 0], "{role}");
    }
}
