use std::collections::BTreeMap;

use async_trait::async_trait;
use uuid::Uuid;

use crate::knowledge::{InstalledSkill, SkillBundle, SkillRef, SkillStore};
use crate::memory::MemoryStore;
use crate::memory::cabinet::Filed;
use crate::memory::index::fill;
use crate::runtime::Order;
use crate::{Limit, Owner, Page, PageBuilder, PageRequest, Result, Text, Written};

/// A skill, with its files.
pub(super) type Installed = (InstalledSkill, BTreeMap<String, Text>);

impl Filed for Installed {
    type Key = SkillRef;
    type Place = Uuid;

    fn key(&self) -> Self::Key {
        self.0.manifest.reference()
    }

    fn place(&self) -> Self::Place {
        self.0.id
    }
}

#[async_trait]
impl SkillStore for MemoryStore {
    async fn install_skill(
        &self,
        owner: &Owner,
        bundle: SkillBundle,
    ) -> Result<Written<InstalledSkill>> {
        self.knowledge(|data, now| {
            let current = data.skills.get(owner, &bundle.manifest().reference());
            let installed = bundle.install(current.map(|(skill, _)| skill), now)?;
            if let Written::New(skill) = &installed {
                data.skills.put(owner, (skill.clone(), bundle.files().clone()));
            }
            Ok(installed)
        })
    }

    async fn skill(&self, owner: &Owner, skill: &SkillRef) -> Result<Option<SkillBundle>> {
        self.knowledge(|data, _| {
            Ok(data
                .skills
                .get(owner, skill)
                .cloned()
                .map(|(skill, files)| SkillBundle::from_stored(skill, files)))
        })
    }

    async fn skills(&self, owner: &Owner, page: PageRequest) -> Result<Page<InstalledSkill>> {
        self.knowledge(|data, _| {
            let page = PageBuilder::new(&("skills", owner), &page)?;
            let all = data.skills.walk(owner, [], Order::OldestFirst, page.after().copied());
            fill(page, all.map(|(skill, _)| (skill.id, skill.clone())))
        })
    }

    async fn uninstall_skill(&self, owner: &Owner, skill: &SkillRef) -> Result<bool> {
        self.knowledge(|data, _| Ok(data.skills.remove(owner, skill).is_some()))
    }

    async fn erase_skills(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.knowledge(|data, _| Ok(data.skills.erase(owner, limit)))
    }
}
