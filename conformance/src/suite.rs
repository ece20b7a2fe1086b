//! One `#[test]` for each case.

use std::env::{self, VarError};
use std::io::Write;

use crate::harness::Planned;
use crate::runner::DEFAULT_SEED;
use crate::{Report, Runner, Status};

/// Declares a module with one test for each case of the named stores.
///
/// It takes attributes for every test, the module's name, a future that yields a
/// [`Fixture`](crate::Fixture), and the stores to check. The future's expression is evaluated
/// anew for each test, inside a Tokio runtime. A test's path is `module::store::law::case`, and
/// `STOREWRIGHT_SEED` sets the seed.
///
/// A test that has started cannot be skipped. So the cases that run only on some fixtures share the
/// test `module::store::conditional_cases`, which prints how each ended.
///
/// One of the app's own models is named `records(sample)`, with a
/// function that makes a record from a [`Sample`](crate::Sample).
///
/// ```
/// # use storewright::{ManualClock, memory::MemoryStore};
/// # use storewright_conformance::{Fixture, FixtureResult, async_trait};
/// # struct Postgres(MemoryStore);
/// # impl Postgres {
/// #     async fn connect() -> Self { Self(MemoryStore::new()) }
/// # }
/// # #[async_trait]
/// # impl Fixture for Postgres {
/// #     type Store = MemoryStore;
/// #     async fn open(&self, _: Option<ManualClock>) -> FixtureResult<MemoryStore> {
/// #         Ok(self.0.handle())
/// #     }
/// # }
/// storewright_conformance::suite!(
///     #[ignore = "needs PostgreSQL"]
///     postgres,
///     Postgres::connect(),
///     [runtime]
/// );
/// # fn main() {}
/// ```
///
/// Naming a store that the fixture's does not implement is a compile error:
///
/// ```compile_fail,E0277
/// # use storewright::ManualClock;
/// # use storewright_conformance::{Fixture, FixtureResult, async_trait};
/// struct NoStore;
///
/// #[async_trait]
/// impl Fixture for NoStore {
///     type Store = ();
///     async fn open(&self, _: Option<ManualClock>) -> FixtureResult<()> {
///         Ok(())
///     }
/// }
///
/// storewright_conformance::suite!(nothing, async { NoStore }, [runtime]);
/// # fn main() {}
/// ```
#[macro_export]
macro_rules! suite {
    ($(#[$attribute:meta])* $name:ident, $fixture:expr, [$($store:ident $(($sample:expr))?),+ $(,)?] $(,)?) => {
        $crate::__suite! { @module [$(#[$attribute])*] $name, $fixture, $($store($($sample)?))+ }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __suite {
    (@module $attributes:tt $name:ident, $fixture:expr, $($store:ident $arguments:tt)+) => {
        mod $name {
            #[allow(unused_imports)]
            use super::*;

            #[allow(dead_code)]
            fn __tests() -> $crate::__private::Tests {
                $crate::Runner::new(|| $fixture)$(.$store $arguments)+.into()
            }

            $(mod $store {
                $crate::__private::$store::list! { __suite { @store $attributes $store } }
            })+
        }
    };
    (@store $attributes:tt $store:ident
        $($group:ident: $law:ident in $file:ident { $($case:ident)* $(; $($conditional:ident)*)? })*
    ) => {
        $crate::__suite! { @conditional $attributes $store }
        $(mod $group {
            $($crate::__suite! { @test $attributes $store $group $case })*
        })*
    };
    (@conditional [$($attribute:tt)*] $store:ident) => {
        #[::core::prelude::v1::test]
        $($attribute)*
        fn conditional_cases() {
            super::__tests().run_conditional(stringify!($store));
        }
    };
    (@test [$($attribute:tt)*] $store:ident $group:ident $case:ident) => {
        #[::core::prelude::v1::test]
        $($attribute)*
        fn $case() {
            let name = concat!(stringify!($group), "::", stringify!($case));
            super::super::__tests().run(stringify!($store), name);
        }
    };
    (@table $($group:ident: $law:ident in $file:ident { $($case:ident)* $(; $($conditional:ident)*)? })*) => {
        &[$(
            $($crate::__suite!(@case false $group $law $file $case),)*
            $($($crate::__suite!(@case true $group $law $file $conditional),)*)?
        )*]
    };
    (@case $is_conditional:literal $group:ident $law:ident $file:ident $case:ident) => {
        $crate::harness::Case {
            law: $crate::Law::$law,
            name: concat!(stringify!($group), "::", stringify!($case)),
            is_conditional: $is_conditional,
            run: |cx| Box::pin($file::$case(cx)),
        }
    };
}

/// The cases of one use of [`suite!`].
pub struct Tests(Vec<Planned>);

impl<F> From<Runner<F>> for Tests {
    fn from(runner: Runner<F>) -> Self {
        Self(runner.plan.cases.into_iter().chain(runner.plan.joint).collect())
    }
}

#[allow(clippy::expect_used, reason = "a test fails by panicking")]
impl Tests {
    /// Runs one case as a test.
    #[track_caller]
    pub fn run(self, store: &str, name: &str) {
        let report = self.report(|case| (case.suite, case.id.name) == (store, name));
        assert!(report.is_success(), "{report}");
    }

    /// Runs as one test the cases of `store` that have none of their own. `STOREWRIGHT_CASE` picks
    /// some by their path.
    #[track_caller]
    pub fn run_conditional(self, store: &str) {
        let wanted = env::var("STOREWRIGHT_CASE").unwrap_or_default();
        let report = self.report(|case| {
            case.suite == store && case.is_conditional && case.id.name.contains(&wanted)
        });
        // The test harness captures `eprintln!`, and would hide the skips.
        let skipped = report.cases.iter().filter(|case| matches!(case.status, Status::Skipped(_)));
        let _ = std::io::stderr()
            .write_all(String::from_iter(skipped.map(|case| format!("{case}\n"))).as_bytes());
        for case in report.cases.iter().filter(|case| case.status == Status::Passed) {
            println!("{case}");
        }
        assert!(report.failed() == 0, "{report}");
    }

    /// Runs cases one at a time, since a fixture may count on `--test-threads 1`.
    fn report(&self, wanted: impl Fn(&&Planned) -> bool) -> Report {
        let seed = match env::var("STOREWRIGHT_SEED") {
            Err(VarError::NotPresent) => Some(DEFAULT_SEED),
            text => text.ok().and_then(|text| text.parse().ok()),
        };
        let seed = seed.expect("STOREWRIGHT_SEED must be a whole number below 2^64");
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
        let runtime = runtime.expect("a Tokio runtime starts");
        let cases =
            self.0.iter().filter(wanted).map(|case| runtime.block_on(case.run(seed))).collect();
        // A store that hangs may have left a blocking task, which dropping would wait for.
        runtime.shutdown_background();
        Report { cases }
    }
}
