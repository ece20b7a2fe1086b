use storewright::operations::*;

use super::prelude::*;

storewright::__trace_store_methods!(flawed {});

pub fn flaws() -> Vec<Flaw> {
    vec![
        Flaw::new(Law::ValueExact, "loses NUL").change_argument(|spans: &mut Batch<Span>| {
            *spans = changed(spans, |it| it.attributes = without_nul(&it.attributes))
        }),
        Flaw::new(Law::WriteAtomic, "writes the span and then its value")
            .record_spans(async |s, owner, spans| {
                s.record_spans(owner, changed(&spans, |it| it.attributes = blank())).await
            })
            .record_spans(async |s, owner, spans| s.record_spans(owner, spans).await),
        Flaw::new(Law::TraceMerge, "keeps the first report of a span")
            .also(Law::ModelAgrees)
            .record_spans(async |s, owner, spans| {
                let mut count = 0;
                for span in spans.iter() {
                    let stored = s.spans(owner, span.trace, PageRequest::default()).await?.records;
                    if stored.iter().all(|it| it.span != span.span) {
                        count += s.record_spans(owner, span.clone().into()).await?;
                    }
                }
                Ok(count)
            }),
        Flaw::new(Law::TraceListing, "ignores the period")
            .change_argument(|query: &mut TraceQuery| query.period = Period::default()),
    ]
}

fn changed(spans: &[Span], change: fn(&mut Span)) -> Batch<Span> {
    let mut spans = spans.to_vec();
    spans.iter_mut().for_each(change);
    Batch::new(spans).unwrap()
}
