//! Skills. A bundle can pass a server's packet limit, so each file is a row.

use std::collections::BTreeMap;

use async_trait::async_trait;
use storewright_roles::{Role, SKILL_FILES, SKILLS};
use uuid::Uuid;

use crate::Feature::Skills;
use crate::knowledge::{InstalledSkill, SkillBundle, SkillRef, SkillStore};
use crate::sql::dialect::Lock;
use crate::sql::query::{BY_ID, Cx, Stored, of};
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Record};
use crate::sql::value::Textual;
use crate::{Limit, Owner, Page, PageRequest, Result, Text, Unreadable, Written};

impl Textual for SkillRef {}

impl Stored for InstalledSkill {
    const ROLE: &'static Role = &SKILLS;

    fn cells(&self) -> Cells {
        Cells::new()
            .set("id", &self.id)
            .pack("manifest", &self.manifest)
            .set("digest", &self.digest)
            .set("installed_at", &self.installed_at)
    }

    fn read(row: &Record<'_>) -> Result<Self, Unreadable> {
        Ok(Self {
            id: row.get("id")?,
            manifest: row.unpack("manifest")?,
            digest: row.get("digest")?,
            installed_at: row.get("installed_at")?,
        })
    }
}

#[derive(Clone)]
struct File {
    path: String,
    text: Text,
}

impl Stored for File {
    const ROLE: &'static Role = &SKILL_FILES;

    fn cells(&self) -> Cells {
        Cells::new().set("path", &self.path).set("text", &self.text)
    }

    fn read(row: &Record<'_>) -> Result<Self, Unreadable> {
        Ok(Self { path: row.get("path")?, text: row.get("text")? })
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
            cx.list(of(owner), BY_ID, page)
        })
    }

    async fn uninstall_skill(&self, owner: &Owner, skill: &SkillRef) -> Result<bool> {
        writing!(self.with(Skills)?, "uninstall_skill", |cx, owner, skill| {
            uninstall(cx, owner, skill)
        })
    }

    async fn erase_skills(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Skills)?, "erase_skills", |cx, owner, limit| {
            cx.erase_family((&SKILLS, &SKILL_FILES), owner, *limit)
        })
    }
}

async fn install(
    cx: &mut Cx<'_>,
    owner: &Owner,
    bundle: &SkillBundle,
) -> Result<Written<InstalledSkill>> {
    let place = of(owner).with("reference", &bundle.manifest().reference());
    let installed = cx.decide(place, |current, now| bundle.install(current, now)).await?;
    if let Written::New(skill) = &installed {
        let files = bundle.files().clone().into_iter().map(|(path, text)| File { path, text });
        cx.add_all(of(owner).with("skill", &skill.id), &Vec::from_iter(files)).await?;
    }
    Ok(installed)
}

async fn read(cx: &mut Cx<'_>, owner: &Owner, skill: &SkillRef) -> Result<Option<SkillBundle>> {
    let place = of(owner).with("reference", skill);
    let Some(skill) = cx.find::<InstalledSkill>(place).await? else { return Ok(None) };
    // One more than a bundle has, so that a row which was slipped in spoils the digest.
    let rows = of(owner).with("skill", &skill.id).select(cx.table::<File>()).limit(65);
    let mut files = BTreeMap::new();
    for row in rows.all(cx).await? {
        let File { path, text } = File::read(&row)?;
        files.insert(path, text);
    }
    // The files are whole unless the skill was uninstalled between the two reads.
    let skills = cx.table::<InstalledSkill>();
    let is_there = cx.exists(skills, of(owner).with("id", &skill.id).filter(skills)).await?;
    Ok(is_there.then(|| SkillBundle::from_stored(skill, files)))
}

async fn uninstall(cx: &mut Cx<'_>, owner: &Owner, skill: &SkillRef) -> Result<bool> {
    let this = of(owner).with("reference", skill).select(cx.table::<InstalledSkill>());
    let Some(row) = this.only(&["id"]).lock(Lock::Wait).first(cx).await? else { return Ok(false) };
    let id: Uuid = row.get("id")?;
    cx.remove::<File>(of(owner).with("skill", &id)).await?;
    cx.remove::<InstalledSkill>(of(owner).with("id", &id)).await
}
