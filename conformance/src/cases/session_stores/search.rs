//! The cases of search, which documents and nodes share.

use super::prelude::*;

/// A store whose records can be searched, with each reduced to its id and one text.
#[async_trait]
pub(super) trait SearchStore: Subject {
    async fn add(&self, owner: &Owner, text: &str) -> Result<String>;
    async fn remove(&self, owner: &Owner, id: &str) -> Result<bool>;
    async fn find(&self, owner: &Owner, search: Search) -> Result<Vec<Hit<Text>>>;
    /// The ids that a search says it could not look at.
    async fn passed_over(&self, owner: &Owner, search: Search) -> Result<Vec<String>>;
    async fn backfill(&self, scope: &Scope, page: PageRequest) -> Result<Page<Json>>;
}

/// Embeds a text as the numbers in it, so that a case spells out its vectors.
struct NumberEmbedder(&'static str, usize);

const PLANE: NumberEmbedder = NumberEmbedder("plane", 2);

#[async_trait]
impl Embedder for NumberEmbedder {
    fn model(&self) -> &str {
        self.0
    }

    fn dimensions(&self) -> usize {
        self.1
    }

    async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        if texts.iter().any(|text| text.contains("unreachable")) {
            return Err(Error::Unavailable(storewright::Detail::new("the model is down")));
        }
        Ok(texts
            .iter()
            .map(|text| match *text {
                "text" => vec![1.0; self.1],
                numbers => numbers.split_whitespace().flat_map(str::parse).collect(),
            })
            .collect())
    }
}

async fn embedding<S: SearchStore + ?Sized>(
    cx: &Context<S>,
    by: NumberEmbedder,
) -> Outcome<Arc<S>> {
    cx.handle_with_embedder(Arc::new(by)).await
}

async fn add_all<S: SearchStore + ?Sized>(
    store: &S,
    owner: &Owner,
    texts: &[&str],
) -> Outcome<Vec<String>> {
    let mut ids = Vec::new();
    for text in texts {
        ids.push(store.add(owner, text).await?);
    }
    Ok(ids)
}

async fn found<S: SearchStore + ?Sized>(
    store: &S,
    owner: &Owner,
    text: &str,
    most: usize,
) -> Outcome<Vec<String>> {
    let hits = store.find(owner, Search::new(text)?.limit(limit(most))).await?;
    Ok(hits.iter().map(|hit| hit.record.to_string()).collect())
}

pub(super) async fn a_search_keeps_to_its_owner<S: SearchStore + ?Sized>(
    cx: &Context<S>,
) -> Outcome {
    let (store, owner) = scene(cx).await?;
    store.add(&owner, "secret").await?;
    for other in strangers(cx, &owner).await? {
        equal("another owner finds nothing", found(&*store, &other, "secret", 9).await?.len(), 0)?;
    }
    Ok(())
}

pub(super) async fn a_match_is_literal_and_ignores_only_case<S: SearchStore + ?Sized>(
    cx: &Context<S>,
) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let texts = [
        "Éclair",
        "eclair",
        "ПРИВЕТ мир",
        "ΟΔΟΣ",
        "Straße",
        "100% a_b\\c",
        "100 a-b",
        "東京都",
        "Gene\u{300}ve",
    ];
    add_all(&*store, &owner, &texts).await?;
    let searches: [(&str, &[usize]); 15] = [
        ("Gen\u{e8}ve", &[8]),
        ("E\u{301}CL", &[0]),
        ("Gene", &[]),
        ("CLAIR", &[1, 0]),
        ("éCL", &[0]),
        ("ecl", &[1]),
        ("привет МИР", &[2]),
        ("οδος", &[3]),
        ("STRASSE", &[4]),
        ("%", &[5]),
        ("a_b", &[5]),
        ("\\", &[5]),
        ("京", &[7]),
        ("мир ", &[]),
        ("' OR ''='", &[]),
    ];
    for (search, expected) in searches {
        let expected = Vec::from_iter(expected.iter().map(|index| texts[*index]));
        equal(
            "what contains the text is found, newest first",
            found(&*store, &owner, search, 9).await?,
            expected,
        )?;
    }
    equal("the limit keeps the newest", found(&*store, &owner, "clair", 1).await?, ["eclair"])
}

pub(super) async fn hits_are_ranked_by_cosine_similarity<S: SearchStore + ?Sized>(
    cx: &Context<S>,
) -> Outcome {
    let (store, owner) = (embedding(cx, PLANE).await?, cx.owner().await?);
    // By distance or by dot product, the order would be another.
    let ids = add_all(&*store, &owner, &["3e30 4e30", "-2 0", "1e-30 0", "0 1", "8 6"]).await?;
    let hits = store.find(&owner, Search::new("2 0")?).await?;
    let percent = |hit: &Hit<Text>| hit.similarity.map(|it| (it * 100.0).round() as i32);
    let ranked = Vec::from_iter(hits.iter().map(|hit| (hit.record.as_str(), percent(hit))));
    let expected = [("1e-30 0", 100), ("8 6", 80), ("3e30 4e30", 60), ("0 1", 0), ("-2 0", -100)];
    equal("the nearest come first", ranked, expected.map(|(text, percent)| (text, Some(percent))))?;
    store.remove(&owner, &ids[2]).await?;
    equal(
        "a deleted one takes no place",
        found(&*store, &owner, "2 0", 2).await?,
        ["8 6", "3e30 4e30"],
    )
}

pub(super) async fn other_owners_crowd_out_no_hit<S: SearchStore + ?Sized>(
    cx: &Context<S>,
) -> Outcome {
    let (store, owner) = (embedding(cx, PLANE).await?, cx.owner().await?);
    add_all(&*store, &owner, &["0 1", "-1 0"]).await?;
    for other in strangers(cx, &owner).await? {
        if cx.profile.own_limits().serves(&other) {
            add_all(&*store, &other, &["1 0"; 4]).await?;
        }
    }
    equal(
        "an owner gets its own nearest",
        found(&*store, &owner, "1 0", 2).await?,
        ["0 1", "-1 0"],
    )?;
    equal("also when it asks for one", found(&*store, &owner, "1 0", 1).await?, ["0 1"])
}

pub(super) async fn a_bad_vector_is_refused<S: SearchStore + ?Sized>(cx: &Context<S>) -> Outcome {
    let (store, (plain, owner)) = (embedding(cx, PLANE).await?, scene(cx).await?);
    for bad in ["v 1", "v 1 2 3", "v 0 -0", "v NaN 1", "v 1 inf"] {
        like!("a write is refused", store.add(&owner, bad).await, Err(Error::Invalid(_)))?;
        like!(
            "so is a search",
            store.find(&owner, Search::new(bad)?).await,
            Err(Error::Invalid(_))
        )?;
    }
    let answer = store.add(&owner, "v unreachable").await;
    like!("the embedder's own error is passed on", answer, Err(Error::Unavailable(_)))?;
    equal("none of them is stored", found(&*plain, &owner, "v", 9).await?.len(), 0)
}

pub(super) async fn a_backfill_embeds_what_is_missing_once<S: SearchStore + ?Sized>(
    cx: &Context<S>,
) -> Outcome {
    cx.without_bystander();
    let (store, (plain, owner)) = (embedding(cx, PLANE).await?, scene(cx).await?);
    let backfill = async |store: &S, scope: Scope| {
        walk(2, async |page| store.backfill(&scope, page).await).await
    };
    let old = add_all(&*plain, &owner, &["0 1", "-1 0", "1 0"]).await?;
    store.add(&owner, "1 1").await?;
    let refused = plain.backfill(&Scope::from(&owner), first(9)).await;
    like!("it needs an embedder", refused, Err(Error::NotConfigured(_)))?;
    equal(
        "it keeps to its scope",
        backfill(&store, Scope::from(&cx.other_owner().await?)).await?,
        [],
    )?;
    equal(
        "a search misses what is not embedded",
        found(&*store, &owner, "1 0", 9).await?,
        ["1 1"],
    )?;
    let passed_over =
        async |store: &S| store.passed_over(&owner, Search::new("1 0")?).await.map(sorted);
    equal("and says so", passed_over(&store).await?, sorted(old.clone()))?;
    let scope = if cx.profile.exclusive { Scope::All } else { Scope::from(&owner) };
    equal(
        "it embeds what was not",
        backfill(&store, scope.clone()).await?,
        Vec::from_iter(old.into_iter().map(json)),
    )?;
    equal("once", backfill(&store, scope.clone()).await?, [])?;
    equal("none is passed over", passed_over(&store).await?.len(), 0)?;
    let all = ["1 0", "1 1", "0 1", "-1 0"];
    equal("a search then reaches all", found(&*store, &owner, "1 0", 9).await?, all)?;

    let next = embedding(cx, NumberEmbedder("another", 2)).await?;
    equal(
        "another model's vectors are not compared",
        found(&*next, &owner, "1 0", 9).await?.len(),
        0,
    )?;
    equal("and a search says so", passed_over(&next).await?.len(), 4)?;
    equal("a backfill replaces them", backfill(&next, scope).await?.len(), 4)?;
    equal("with its own", found(&*next, &owner, "1 0", 9).await?, all)
}

pub(super) async fn a_text_that_the_embedder_refuses_stops_no_other<S: SearchStore + ?Sized>(
    cx: &Context<S>,
) -> Outcome {
    let (store, (plain, owner)) = (embedding(cx, PLANE).await?, scene(cx).await?);
    let ids = add_all(&*plain, &owner, &["0 1", "1 2 3", "1 0"]).await?;
    let page = store.backfill(&Scope::from(&owner), first(9)).await?;
    let named = Vec::from_iter(page.unreadable.into_iter().map(|row| row.id));
    equal("the one that is refused is named", named, [ids[1].clone()])?;
    equal("the others are embedded", found(&*store, &owner, "1 0", 9).await?, ["1 0", "0 1"])?;
    let again = store.backfill(&Scope::from(&owner), first(9)).await?;
    equal(
        "it is named when it is the only one too",
        (again.records.len(), again.unreadable.len()),
        (0, 1),
    )
}

pub(super) async fn five_to_backfill<S: SearchStore + ?Sized>(cx: &Context<S>) -> Outcome<Listing> {
    let (store, (plain, owner)) = (embedding(cx, PLANE).await?, scene(cx).await?);
    let ids = add_all(&*plain, &owner, &["1 0"; 5]).await?;
    Ok(Listing::new(ids.into_iter().map(json), async move |page| {
        store.backfill(&Scope::from(&owner), page).await
    }))
}
