//! The typed handle on entities.

use std::sync::{Arc, Mutex};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use storewright::knowledge::*;
use storewright::memory::MemoryStore;
use storewright::prelude::*;
use storewright::{Error, Result};

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Trip {
    stops: Vec<Stop>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Stop {
    #[schemars(length(max = 6))]
    town: String,
}

fn trip(towns: &[&str]) -> Trip {
    Trip { stops: towns.iter().map(|town| Stop { town: (*town).to_owned() }).collect() }
}

fn trips(
    store: &MemoryStore,
    authorizer: impl EntityAuthorizer,
) -> Result<Entities<MemoryStore, Trip>> {
    Ok(Entities::new(
        store.clone(),
        EntityDefinition::of_type("trip".parse()?, "A journey")?,
        authorizer,
    ))
}

fn anyone(_: &Owner, _: &DefinitionName, _: Access) -> bool {
    true
}

#[tokio::test]
async fn every_write_is_checked_and_a_refusal_has_the_path_but_not_the_value() -> Result<()> {
    let (trips, owner, id) =
        (trips(&MemoryStore::new(), anyone)?, Owner::user("1")?, EntityId::generate());
    let (bad, good) = (trip(&["Bern", "Lausanne"]), trip(&["Bern"]));
    let refused = trips.create(&owner, id.clone(), &bad).await.unwrap_err();
    let created = trips.create(&owner, id.clone(), &good).await?;
    for error in
        [refused, trips.update(&owner, id.clone(), &bad, created.revision).await.unwrap_err()]
    {
        assert!(error.to_string().starts_with("invalid `trip` at `/stops/1/town`: "), "{error}");
        assert!(!format!("{error:?}").contains("Lausanne"));
    }
    assert_eq!(trips.get(&owner, &id).await?, Some(created));
    Ok(())
}

#[tokio::test]
async fn the_authorizer_is_asked_about_the_exact_owner_and_a_denial_touches_no_store() -> Result<()>
{
    let (store, asked) = (MemoryStore::new(), Arc::new(Mutex::new(Vec::new())));
    // Any call that reached a closed store would fail as closed.
    store.close().await;
    let log = asked.clone();
    let trips = trips(&store, move |owner: &Owner, _: &DefinitionName, access| {
        log.lock().unwrap().push((owner.clone(), access));
        false
    })?;
    let (owner, id, at) = (Owner::agent("1")?, EntityId::generate(), Revision::first());
    let errors = [
        trips.create(&owner, id.clone(), &trip(&["too long a name"])).await.err(),
        trips.get(&owner, &id).await.err(),
        trips.list(&owner, PageRequest::default()).await.err(),
        trips.update(&owner, id.clone(), &trip(&[]), at).await.err(),
        trips.delete(&owner, &id, at).await.err(),
    ];
    assert!(errors.iter().all(|error| matches!(error, Some(Error::Denied(_)))), "{errors:?}");
    let accesses = [Access::Create, Access::Read, Access::Read, Access::Update, Access::Delete];
    assert_eq!(*asked.lock().unwrap(), accesses.map(|access| (owner.clone(), access)));
    Ok(())
}

#[tokio::test]
async fn data_of_another_shape_is_reported_and_fails_no_page() -> Result<()> {
    let (store, owner) = (MemoryStore::new(), Owner::user("1")?);
    store
        .create_entity(&owner, NewEntity::new("trip".parse()?, "odd".parse()?, Json::new(1)?))
        .await?;
    let trips = trips(&store, anyone)?;
    let sound = trips.create(&owner, "sound".parse()?, &trip(&[])).await?;
    let page = trips.list(&owner, PageRequest::default()).await?;
    assert_eq!((page.records, page.unreadable[0].id.as_str()), (vec![sound], "odd"));
    Ok(())
}

#[test]
fn a_schema_refers_only_to_itself() -> Result<()> {
    let define =
        |schema: Value| EntityDefinition::<Value>::new("it".parse()?, "", Json::new(schema)?);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "true").unwrap();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    for outside in [
        format!("file://{}", file.path().display()),
        format!("http://{}/it", listener.local_addr().unwrap()),
    ] {
        assert!(matches!(define(json!({"$ref": outside})), Err(Error::Invalid(_))), "{outside}");
    }
    assert!(listener.accept().is_err(), "nothing was fetched");
    assert!(matches!(define(json!({"type": "town"})), Err(Error::Invalid(_))));
    let own = define(json!({"$ref": "#/$defs/count", "$defs": {"count": {"type": "integer"}}}))?;
    assert!(own.validate(&Json::new(1)?).is_ok() && own.validate(&Json::new("1")?).is_err());
    Ok(())
}

#[test]
fn a_refusal_is_short_and_one_line_whatever_the_datas_keys() -> Result<()> {
    let key = format!("private\n{}", "x".repeat(10_000));
    for (schema, names_it) in [
        (json!({"properties": {"a": true}, "additionalProperties": false}), false),
        (json!({"unevaluatedProperties": false}), false),
        (json!({"propertyNames": {"maxLength": 3}}), false),
        (json!({"additionalProperties": {"type": "string"}}), true),
    ] {
        let definition = EntityDefinition::<Value>::new("it".parse()?, "", Json::new(schema)?)?;
        let error = definition.validate(&Json::new(json!({&key: 1}))?).unwrap_err().to_string();
        assert!(error.len() < 400 && !error.contains('\n'), "{}", error.len());
        assert_eq!(error.contains("private"), names_it, "{error}");
    }
    Ok(())
}

#[test]
fn data_that_is_wrong_deep_inside_recursive_choices_is_refused_without_an_explanation() -> Result<()>
{
    let branch =
        |tag| json!({"type": "object", "properties": {"a": {"$ref": "#"}}, "required": [tag]});
    let schema = json!({"oneOf": [{"type": "integer"}, branch("a"), branch("b"), branch("c")]});
    let tree = EntityDefinition::<Value>::new("tree".parse()?, "", Json::new(schema)?)?;
    let nested = |depth, leaf| Json::new((0..depth).fold(leaf, |inner, _| json!({"a": inner})));
    assert!(tree.validate(&nested(99, json!(1))?).is_ok());
    let error = tree.validate(&nested(99, json!("leaf"))?).unwrap_err();
    assert!(error.to_string().ends_with("nests too deep to say where"), "{error}");
    assert!(tree.validate(&nested(2, json!("leaf"))?).unwrap_err().to_string().contains("oneOf"));
    Ok(())
}
