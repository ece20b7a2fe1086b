//! The optional stores, and the roles of each.

use crate::*;

macro_rules! features {
    ($($(#[$doc:meta])* $variant:ident $name:literal [$($role:ident),*];)*) => {
        /// An optional store. It has tables only where it is enabled.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Feature {
            $($(#[$doc])* $variant,)*
        }

        impl Feature {
            /// Every optional store.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in `features(…)` and in the conformance suite.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            #[doc(hidden)]
            pub const fn roles(self) -> &'static [&'static Role] {
                match self {
                    $(Self::$variant => &[$(&$role),*],)*
                }
            }
        }

        /// Every role, in the order that their tables are created.
        pub const ALL: &[&Role] = &[
            &VERSIONS,
            &INBOUND_LANES,
            &INBOUND,
            &HEADS,
            &MESSAGES,
            &TOOL_STEPS,
            &APPROVALS,
            &OUTBOUND_LANES,
            &OUTBOUND,
            &DELIVERIES,
            $($(&$role,)*)*
        ];
    };
}

features! {
    /// Scratch values of one execution.
    Blackboard "blackboard" [BLACKBOARD];
}

impl Feature {
    /// The optional store with this [`name`](Self::name).
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|feature| feature.name() == name)
    }
}

impl std::fmt::Display for Feature {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}

impl Role {
    /// The optional store that it belongs to. The runtime store's roles have none.
    pub fn feature(&self) -> Option<Feature> {
        let has = |feature: &Feature| feature.roles().iter().any(|role| role.name == self.name);
        Feature::ALL.iter().copied().find(has)
    }
}
