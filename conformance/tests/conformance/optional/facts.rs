use storewright::knowledge::*;

use super::prelude::*;

storewright::__fact_store_methods!(flawed {});

pub fn flaws() -> Vec<Flaw> {
    vec![
        Flaw::new(Law::ValueExact, "loses NUL")
            .change_argument(|new: &mut NewFact| new.text = text_without_nul(&new.text)),
        Flaw::new(Law::WriteAtomic, "writes the record and then its value")
            .remember_fact(async |s, owner, mut new| {
                new.text = Text::new("0")?;
                s.remember_fact(owner, new).await
            })
            .remember_fact(async |s, owner, new| s.remember_fact(owner, new).await),
        Flaw::new(Law::FactIdempotent, "ignores the text's case").change_argument(
            |new: &mut NewFact| new.text = Text::new(new.text.as_str().to_lowercase()).unwrap(),
        ),
        Flaw::new(Law::FactIdempotent, "the look for a repeat races").remember_fact(
            async |s, owner, new| {
                let query = FactQuery::new().keyword(new.text.as_str())?;
                let is_new =
                    s.facts(owner, query, PageRequest::default()).await?.records.is_empty();
                gap();
                Ok(Written::new(is_new, s.remember_fact(owner, new).await?.into_inner()))
            },
        ),
        Flaw::new(Law::FactRecall, "ignores the keyword").also(Law::ModelAgrees).change_argument(
            |query: &mut FactQuery| {
                *query = query.category.iter().cloned().fold(FactQuery::new(), FactQuery::category)
            },
        ),
        Flaw::new(Law::FactExpiry, "ignores the expiry")
            .also(Law::ModelAgrees)
            .also(Law::LearningValidated)
            .change_argument(|new: &mut NewFact| new.expires_at = None),
        Flaw::new(Law::LearningValidated, "drops the source")
            .change_argument(|new: &mut NewFact| new.source = id("unknown")),
    ]
}
