use super::context::DynContext;
use super::prelude::*;
use crate::cases::runtime::exact_keys::{FEW, LOOKALIKES};
use crate::cases::runtime::exact_values::{floats, structures, texts, with_nul};

/// Puts a record at each place, and checks that each is then a record of its own.
async fn are_separate(
    records: &(dyn Records + 'static),
    places: &[(Owner, String, String)],
) -> Outcome {
    let mut written = Vec::new();
    for (number, (owner, group, key)) in places.iter().enumerate() {
        let value = json(format!("{number} {key}"));
        written.push((records.put(owner, group, key, &value).await?, value));
    }
    for ((owner, group, _), (name, value)) in places.iter().zip(&written) {
        let found = records.get(owner, group, name).await?;
        equal("a name that differs in any byte is another", found.as_ref(), Some(value))?;
        let together = places.iter().filter(|place| (&place.0, &place.1) == (owner, group));
        let listed = records.list(owner, group, first(100)).await?.records.len();
        equal("a listing holds only its own records", listed, together.count())?;
    }
    Ok(())
}

pub(crate) async fn lookalike_names_are_separate(cx: &dyn DynContext) -> Outcome {
    let limits = cx.profile().own_limits();
    for (records, owner) in cx.each().await? {
        let (form, mut places) = (records.form(), Vec::new());
        for key in LOOKALIKES.iter().filter(|_| form.key_bytes.is_some()) {
            places.push((owner.clone(), "g".to_owned(), (*key).to_owned()));
        }
        for (number, text) in FEW.iter().enumerate() {
            if form.group_bytes.is_some() {
                places.push((owner.clone(), (*text).to_owned(), format!("g{number}")));
            }
            let lookalike = Owner::new(owner.kind(), format!("{}{text}", owner.id()))?;
            if limits.serves(&lookalike) && limits.takes_any_owner_id() {
                places.push((lookalike, "g".to_owned(), format!("o{number}")));
            }
        }
        are_separate(&*records, &places).await?;
    }
    Ok(())
}

pub(crate) async fn long_and_joined_names_are_separate(cx: &dyn DynContext) -> Outcome {
    let limits = cx.profile().own_limits();
    let longest = |stem: &str, bytes: usize, last| format!("{stem:x<0$}{last}", bytes - 1);
    for (records, owner) in cx.each().await? {
        let (form, mut places) = (records.form(), Vec::new());
        for last in ['a', 'b'] {
            if let Some(bytes) = form.key_bytes {
                places.push((
                    owner.clone(),
                    "g".into(),
                    longest("", bytes.min(limits.key_bytes), last),
                ));
            }
            if let Some(bytes) = form.group_bytes {
                let group = longest("", bytes.min(limits.key_bytes), last);
                places.push((owner.clone(), group, format!("g{last}")));
            }
            let long = Owner::new(owner.kind(), longest(owner.id(), limits.owner_bytes, last));
            if let Some(long) =
                long.ok().filter(|long| limits.serves(long) && limits.takes_any_owner_id())
            {
                places.push((long, "g".into(), format!("o{last}")));
            }
        }
        for joint in [":", "/"].iter().filter(|_| form.key_bytes.and(form.group_bytes).is_some()) {
            places.push((owner.clone(), format!("a{joint}b"), format!("c{joint}")));
            places.push((owner.clone(), "a".into(), format!("b{joint}c{joint}")));
        }
        are_separate(&*records, &places).await?;
    }
    Ok(())
}

pub(crate) async fn values_return_exactly(cx: &dyn DynContext) -> Outcome {
    let limits = cx.profile().own_limits();
    for (records, owner) in cx.each().await? {
        let form = records.form();
        let mut all = [texts(), structures()].concat();
        all.push(json_of_size(form.value_bytes.min(limits.value_bytes).min(70_000)));
        all.extend(with_nul().into_iter().filter(|_| !limits.no_nul));
        all.extend(floats().into_iter().filter(|_| !limits.no_exact_floats));
        let is_text = |value: &Json| value.value().as_str().is_some_and(|text| !text.is_empty());
        all.retain(|value| is_text(value) || !(form.text_only || limits.text_only));
        for (number, value) in all.iter().enumerate() {
            let name = records.put(&owner, "g", &format!("k{number:03}"), value).await?;
            let found = records.get(&owner, "g", &name).await?;
            equal("a value returns as it was stored", found.as_ref(), Some(value))?;
        }
        equal("values are listed as they were stored", records.all(&owner, "g").await?, all)?;
    }
    Ok(())
}
