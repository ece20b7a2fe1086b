//! Skills. A bundle can pass a server's packet limit, so each file is a row.

use std::collections::BTreeMap;

use async_trait::async_trait;
use uuid::Uuid;

use crate::Feature::Skills;
use crate::knowledge::{InstalledSkill, SkillBundle, SkillRef, SkillStore};
use crate::runtime::Order;
use crate::sql::dialect::Lock;
use crate::sql::query::{Cx, Stored, by_id, of};
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Col, Record, tables};
use crate::sql::value::Textual;
use crate::{Limit, Owner, Page, PageRequest, Result, Text, Unreadable, Written};

impl Textual for SkillRef {}

impl Stored for InstalledSkill {
    type Table = tables::Skills;

    fn cells(&self) -> Cells<Self::Table> {
        Cells::new()
            .set(Col::ID, &self.id)
            .pack(Col::MANIFEST, &self.manifest)
            .set(Col::DIGEST, &self.digest)
            .set(Col::INSTALLED_AT, &self.installed_at)
    }

    fn read(row: &Record<'_, Self::Table>) -> Result<Self, Unreadable> {
        Ok(Self {
            id: row.get(Col::ID)?,
            manifest: row.unpack(Col::MANIFEST)?,
            digest: row.get(Col::DIGEST)?,
            installed_at: row.get(Col::INSTALLED_AT)?,
        })
    }
}

#[derive(Clone)]
struct File {
    path: String,
    text: Text,
}

impl Stored for File {
    type Table = tables::SkillFiles;

    fn cells(&self) -> Cells<Self::Table> {
        Cells::new().set(Col::PATH, &self.path).set(Col::TEXT, &self.text)
    }

    fn read(row: &Record<'_, Self::Table>) -> Result<Self, Unreadable> {
        Ok(Self { path: row.get(Col::PATH)?, text: row.get(Col::TEXT)? })
    }
}

#[async_trait]
impl SkillStore for Optional<'_> {
    async fn install_skill(
        &self,
        owner: &Owner,
        bundle: SkillBundle,
    ) -> Result<Written<InstalledSkill>> {
        writing!(self.with(Skills)?, "install_skill", |cx, owner, bundle| {
            install(cx, owner, bundle)
        })
    }

    async fn skill(&self, owner: &Owner, skill: &SkillRef) -> Result<Option<SkillBundle>> {
        reading!(self.with(Skills)?, "skill", |cx, owner, skill| { read(cx, owner, skill) })
    }

    async fn skills(&self, owner: &Owner, page: PageRequest) -> Result<Page<InstalledSkill>> {
        reading!(self.with(Skills)?, "skills", |cx, owner, page| {
            cx.list(of(owner), by_id(Order::OldestFirst), page)
        })
    }

    async fn uninstall_skill(&self, owner: &Owner, skill: &SkillRef) -> Result<bool> {
        writing!(self.with(Skills)?, "uninstall_skill", |cx, owner, skill| {
            uninstall(cx, owner, skill)
        })
    }

    async fn erase_skills(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Skills)?, "erase_skills", |cx, owner, limit| {
            cx.erase_family((tables::Skills, tables::SkillFiles), owner, *limit)
        })
    }
}

async fn install(
    cx: &mut Cx<'_>,
    owner: &Owner,
    bundle: &SkillBundle,
) -> Result<Written<InstalledSkill>> {
    let place = of(owner).with(Col::REFERENCE, &bundle.manifest().reference());
    let installed = cx.decide(place, |current, now| bundle.install(current, now)).await?;
    if let Written::New(skill) = &installed {
        let files = bundle.files().clone().into_iter().map(|(path, text)| File { path, text });
        cx.add_all(of(owner).with(Col::SKILL, &skill.id), &Vec::from_iter(files)).await?;
    }
    Ok(installed)
}

async fn read(cx: &mut Cx<'_>, owner: &Owner, skill: &SkillRef) -> Result<Option<SkillBundle>> {
    let place = of(owner).with(Col::REFERENCE, skill);
    let Some(skill) = cx.find::<InstalledSkill>(place).await? else { return Ok(None) };
    // One more than a bundle has, so that a row which was slipped in spoils the digest.
    let rows = of(owner).with(Col::SKILL, &skill.id).select(cx.table::<File>()).limit(65);
    let mut files = BTreeMap::new();
    for row in rows.all(cx).await? {
        let File { path, text } = File::read(&row)?;
        files.insert(path, text);
    }
    // The files are whole unless the skill was uninstalled between the two reads.
    let skills = cx.table::<InstalledSkill>();
    let is_there = cx.exists(&skills, of(owner).with(Col::ID, &skill.id).filter(skills)).await?;
    Ok(is_there.then(|| SkillBundle::from_stored(skill, files)))
}

async fn uninstall(cx: &mut Cx<'_>, owner: &Owner, skill: &SkillRef) -> Result<bool> {
    let this = of(owner).with(Col::REFERENCE, skill).select(cx.table::<InstalledSkill>());
    let Some(row) = this.only(&[Col::ID]).lock(Lock::Wait).first(cx).await? else {
        return Ok(false);
    };
    let id: Uuid = row.get(Col::ID)?;
    cx.remove::<File>(of(owner).with(Col::SKILL, &id)).await?;
    cx.remove::<InstalledSkill>(of(owner).with(Col::ID, &id)).await
}
