//! The flaws that any store can have, one for each of its methods that can have it.

use std::sync::Mutex;

use storewright::prelude::*;
use storewright_conformance::Law;

use super::flaw::{Behaviour, Flaw, Method};

pub fn flaws(methods: &[Method]) -> Vec<Flaw> {
    let mut flaws = vec![
        Flaw::new(Law::OwnerIsolation, "ignores the owner's kind")
            .change_argument(|owner: &mut Owner| *owner = Owner::user(owner.id()).unwrap()),
        Flaw::new(Law::KeyExact, "ignores the case of an owner's id").change_argument(
            |owner: &mut Owner| {
                *owner = Owner::new(owner.kind(), owner.id().to_lowercase()).unwrap();
            },
        ),
        Flaw::new(Law::WriteDurable, "keeps writes in the handle")
            .behaviour(Behaviour::KeepsToItself, ""),
        Flaw::new(Law::CloseOnce, "stays open").behaviour(Behaviour::StaysOpen, ""),
        Flaw::new(Law::LimitsDeclared, "takes more than it declares")
            .behaviour(Behaviour::DeclaresUsersOnly, ""),
    ];
    // A stream needs the runtime store too, so its flaws are among the joint ones.
    for &(method, types) in methods.iter().filter(|(method, _)| !method.ends_with("_stream")) {
        let takes = |name| types.iter().any(|it| it.trim_start_matches(['&', ' ']) == name);
        let flaw = |law, what| Flaw::new(law, format!("{method} {what}"));
        if takes("Owner") {
            flaws.push(
                flaw(Law::OwnerIsolation, "checks no owner")
                    .change_argument_in(previous_owner(method)),
            );
        }
        if takes("PageRequest") {
            flaws.extend([
                flaw(Law::PageBounded, "ignores its limit")
                    .change_argument_in(only(method, |page: &mut PageRequest| {
                        page.limit = Limit::MAX
                    })),
                flaw(Law::PageComplete, "never says more").behaviour(Behaviour::NeverMore, method),
                flaw(Law::PageComplete, "skips a record")
                    .behaviour(Behaviour::DropsLastOfPage, method),
                flaw(Law::PageCursor, "forgives a bad cursor")
                    .behaviour(Behaviour::ForgivesCursors, method),
            ]);
        }
        if takes("Purge") {
            flaws.extend([
                flaw(Law::OwnerIsolation, "purges every owner")
                    .change_argument_in(only(method, |purge: &mut Purge| purge.scope = Scope::All)),
                flaw(Law::PurgeBounded, "ignores its limit")
                    .change_argument_in(only(method, |purge: &mut Purge| purge.limit = Limit::MAX)),
                flaw(Law::PurgeBounded, "ignores its cut-off")
                    .change_argument_in(only(method, |purge: &mut Purge| {
                        purge.before = Timestamp::MAX
                    })),
            ]);
        }
        if method.starts_with("erase_") {
            flaws.extend([
                flaw(Law::OwnerErase, "ignores its limit")
                    .change_argument_in(only(method, |limit: &mut Limit| *limit = Limit::MAX)),
                flaw(Law::OwnerIsolation, "matches the start of an owner's id")
                    .change_argument_in(longer_owner(method)),
                flaw(Law::OwnerErase, "erases nothing").behaviour(Behaviour::ErasesNothing, method),
            ]);
        }
    }
    flaws
}

fn only<T>(method: &'static str, change: fn(&mut T)) -> impl Fn(&str, &mut T) + use<T> {
    move |called, argument| {
        if called == method {
            change(argument);
        }
    }
}

/// `method` reaches the records of an owner whose id is the caller's and a slash, as a scan of paths would.
fn longer_owner(method: &'static str) -> impl Fn(&str, &mut Owner) {
    let seen = Mutex::new(Vec::<Owner>::new());
    move |called, owner| {
        let mut seen = seen.lock().unwrap();
        let start = format!("{owner}/");
        match seen.iter().find(|known| known.to_string().starts_with(&start)) {
            Some(longer) if called == method => *owner = longer.clone(),
            _ if !seen.contains(owner) => seen.push(owner.clone()),
            _ => {}
        }
    }
}

/// `method` reaches the records of whichever owner came before the caller.
fn previous_owner(method: &'static str) -> impl Fn(&str, &mut Owner) {
    let seen = Mutex::new(Vec::<Owner>::new());
    move |called, owner| {
        let mut seen = seen.lock().unwrap();
        if !seen.contains(owner) {
            seen.push(owner.clone());
        }
        let before = seen.iter().take_while(|known| *known != owner).last();
        if let Some(before) = before.filter(|_| called == method) {
            *owner = before.clone();
        }
    }
}
