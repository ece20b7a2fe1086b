//! Broken stores as the memory store with a flaw: a call replaced, or an argument changed.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use storewright::memory::MemoryStore;
use storewright::{Error, Json, Page, PageRequest, Result, Revision, Text};
use storewright_conformance::Law;

type ArgumentChange = Box<dyn Fn(&str, &mut dyn Any) + Send + Sync>;

/// One way to break a store. It has a method for each of the store's, which replaces that call.
/// Replacing one twice makes it two steps, between which its future can be dropped.
pub struct Flaw {
    /// A case of each of these must catch it.
    pub laws: Vec<Law>,
    pub name: String,
    pub behaviour: Option<(Behaviour, &'static str)>,
    pub steps: Vec<(&'static str, Box<dyn Any + Send + Sync>)>,
    changes: Vec<ArgumentChange>,
}

/// A wrong behaviour that replacing a call or changing an argument cannot produce.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Behaviour {
    NeverMore,
    DropsLastOfPage,
    ForgivesCursors,
    KeepsToItself,
    StaysOpen,
    DeclaresUsersOnly,
    ErasesNothing,
}

pub struct Flawed {
    pub store: MemoryStore,
    /// The handle that closes, and that serves the runtime store's calls.
    pub closing: MemoryStore,
    pub flaw: Arc<Flaw>,
}

/// A call's name, and its arguments' types.
pub type Method = (&'static str, &'static [&'static str]);

impl Flaw {
    /// The name of one that depends on timing ends with "races".
    pub fn new(law: Law, name: impl Into<String>) -> Self {
        Self { laws: vec![law], name: name.into(), behaviour: None, steps: vec![], changes: vec![] }
    }

    pub fn also(mut self, law: Law) -> Self {
        self.laws.push(law);
        self
    }

    /// Changes every argument of type `T`, or `&T`, in every call.
    pub fn change_argument<T: Any>(self, change: impl Fn(&mut T) + Send + Sync + 'static) -> Self {
        self.change_argument_in(move |_, argument| change(argument))
    }

    /// The same, knowing the call's name.
    pub fn change_argument_in<T: Any>(
        mut self,
        change: impl Fn(&str, &mut T) + Send + Sync + 'static,
    ) -> Self {
        self.changes.push(Box::new(move |method, argument| {
            argument.downcast_mut().into_iter().for_each(|argument| change(method, argument));
        }));
        self
    }

    pub fn behaviour(mut self, behaviour: Behaviour, method: &'static str) -> Self {
        self.behaviour = Some((behaviour, method));
        self
    }

    pub fn has(&self, behaviour: Behaviour, method: &str) -> bool {
        self.behaviour == Some((behaviour, method))
    }

    pub fn changed<T: Any>(&self, method: &str, mut argument: T) -> T {
        self.changes.iter().for_each(|change| change(method, &mut argument));
        argument
    }
}

impl storewright::__private::Forward for Flawed {
    type Target = MemoryStore;
    fn forward(&self) -> &MemoryStore {
        &self.closing
    }
}

/// As long as a round trip to a database. Racers are on threads of their own, so the gap is real.
pub fn gap() {
    std::thread::sleep(Duration::from_millis(2));
}

/// `value` as a column that cannot hold NUL would keep it.
pub fn without_nul(value: &Json) -> Json {
    Json::from_stored(value.as_text().replace("a\\u0000", "a")).unwrap()
}

/// The part of the memory store's revision that counts writes.
pub fn count(revision: Revision) -> String {
    revision.to_string().split_off(36)
}

/// [`without_nul`] for text, also where that is JSON.
pub fn text_without_nul(text: &Text) -> Text {
    Text::new(text.as_str().replace("a\\u0000", "a").replace("a\0", "a")).unwrap()
}

/// What a record holds before its value is written.
pub fn blank() -> Json {
    Json::new("blank").unwrap()
}

pub fn id<T: std::str::FromStr<Err = Error>>(text: &str) -> T {
    text.parse().unwrap()
}

pub fn lower_case<T: AsRef<str> + std::str::FromStr<Err = Error>>(name: &mut T) {
    *name = name.as_ref().to_lowercase().parse().unwrap();
}

pub fn forget_cursor(argument: &mut dyn Any) {
    argument.downcast_mut().into_iter().for_each(|page: &mut PageRequest| page.after = None);
}

/// Lets a macro change an answer only if it has a certain type: an inherent method wins.
pub struct Answer<'a, T>(pub &'a mut T);

impl<T> Answer<'_, Result<Page<T>>> {
    pub fn is_invalid(&self) -> bool {
        matches!(self.0, Err(Error::Invalid(_)))
    }

    pub fn corrupt(self, flaw: &Flaw, method: &str) {
        let Ok(page) = self.0 else { return };
        if flaw.has(Behaviour::DropsLastOfPage, method) && page.more {
            page.records.pop();
        }
        page.more &= !flaw.has(Behaviour::NeverMore, method);
    }
}

pub trait NotAPage: Sized {
    fn is_invalid(&self) -> bool {
        false
    }

    fn corrupt(self, _: &Flaw, _: &str) {}
}

impl<T> NotAPage for Answer<'_, T> {}

/// Implements a store for [`Flawed`], or for another such wrapper, and declares its `METHODS`.
macro_rules! flawed {
    ({} $store:ident $methods:tt) => { flawed!({ Flawed } $store $methods); };
    ({ $wrapper:ident } $store:ident { $(fn $method:ident($($arg:ident: $type:ty),*) [$($again:expr),*] -> $output:ty;)* }) => {
        #[allow(dead_code)]
        pub const METHODS: &[Method] = &[$((stringify!($method), &[$(stringify!($type)),*])),*];

        #[allow(dead_code)]
        impl Flaw {$(
            pub fn $method(
                mut self,
                call: impl AsyncFn(&MemoryStore, $($type),*) -> $output + Send + Sync + 'static,
            ) -> Self {
                let step: Box<dyn Fn(&MemoryStore, $($type),*) -> $output + Send + Sync> =
                    Box::new(move |store, $($arg),*| {
                        let answer = futures_util::FutureExt::now_or_never(call(store, $($arg),*));
                        answer.expect("the memory store never waits")
                    });
                self.steps.push((stringify!($method), Box::new(step)));
                self
            }
        )*}

        #[storewright::async_trait]
        #[allow(clippy::clone_on_copy)]
        impl $store for $wrapper {$(
            async fn $method(&self, $($arg: $type),*) -> $output {
                type Step = Box<dyn Fn(&MemoryStore, $($type),*) -> $output + Send + Sync>;
                let (flaw, method) = (&self.flaw, stringify!($method));
                if flaw.has(Behaviour::ErasesNothing, method) {
                    return *(Box::new(Ok::<u64, Error>(0)) as Box<dyn std::any::Any>).downcast().unwrap();
                }
                $(let mut $arg = flaw.changed(method, $arg.to_owned());)*
                let mut answer = None;
                for (_, step) in flaw.steps.iter().filter(|(name, _)| *name == method) {
                    if answer.is_some() {
                        tokio::task::yield_now().await;
                    }
                    let step = step.downcast_ref::<Step>().unwrap();
                    answer = Some(step(&self.store, $($again),*));
                }
                let mut answer = match answer {
                    Some(answer) => answer,
                    None => self.store.$method($($again),*).await,
                };
                if Answer(&mut answer).is_invalid() && flaw.has(Behaviour::ForgivesCursors, method) {
                    $(forget_cursor(&mut $arg);)*
                    answer = self.store.$method($($again),*).await;
                }
                Answer(&mut answer).corrupt(flaw, method);
                answer
            }
        )*}
    };
}

pub(crate) use flawed;
