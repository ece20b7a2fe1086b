use storewright::operations::*;

use super::prelude::*;

storewright::__quality_store_methods!(flawed {});

pub fn flaws() -> Vec<Flaw> {
    vec![
        Flaw::new(Law::ValueExact, "loses NUL").change_argument(|new: &mut NewScore| {
            new.comment = new.comment.as_ref().map(text_without_nul)
        }),
        Flaw::new(Law::WriteAtomic, "writes the record and then its value")
            .put_score(async |s, owner, mut new, at| {
                new.comment = None;
                s.put_score(owner, new, at).await
            })
            .put_score(async |s, owner, new, at| s.put_score(owner, new, at).await),
        Flaw::new(Law::QualityRevision, "ignores the revision").also(Law::ModelAgrees).put_score(
            async |s, owner, new, _| {
                let current = s.score(owner, &new.key).await?.map(|it| it.revision);
                s.put_score(owner, new, current).await
            },
        ),
        Flaw::new(Law::QualityRevision, "keeps a score in 32 bits")
            .change_argument(|new: &mut NewScore| new.value = f64::from(new.value as f32)),
        Flaw::new(Law::QualitySummary, "ignores the period")
            .change_argument(|period: &mut Period| *period = Period::default()),
    ]
}
