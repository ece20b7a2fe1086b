use storewright::operations::*;

use super::prelude::*;

storewright::__secret_store_methods!(flawed {});

pub fn flaws() -> Vec<Flaw> {
    vec![
        Flaw::new(Law::ValueExact, "loses NUL").change_argument(|new: &mut SealedSecret| {
            new.ciphertext = text_without_nul(&new.ciphertext)
        }),
        Flaw::new(Law::WriteAtomic, "writes the record and then its value")
            .put_secret(async |s, owner, mut new| {
                new.ciphertext = Text::new("0")?;
                s.put_secret(owner, new).await
            })
            .put_secret(async |s, owner, new| s.put_secret(owner, new).await),
        Flaw::new(Law::OwnerIsolation, "lists every owner's")
            .change_argument(|scope: &mut Scope| *scope = Scope::All),
        Flaw::new(Law::SecretVersions, "numbers a version itself")
            .also(Law::ModelAgrees)
            .put_secret(async |s, owner, mut new| {
                new.version =
                    s.sealed_secret(owner, &new.name, None).await?.map_or(1, |it| it.version + 1);
                s.put_secret(owner, new).await
            }),
        Flaw::new(Law::SecretVersions, "the look for the version races").put_secret(
            async |s, owner, new| {
                let latest =
                    s.sealed_secret(owner, &new.name, None).await?.map_or(0, |it| it.version);
                gap();
                let is_next = latest + 1 == new.version;
                s.put_secret(owner, new).await.map(|_| is_next)
            },
        ),
        Flaw::new(Law::SecretReseal, "overwrites whatever is there").reseal_secret(
            async |s, owner, old, key, ciphertext| {
                let current = s.sealed_secret(owner, &old.name, Some(old.version)).await?;
                s.reseal_secret(owner, current.unwrap_or(old), key, ciphertext).await
            },
        ),
    ]
}
