//! Draws calls from small pools, so that they often share a key, a conversation or an instant.

use proptest::collection::vec;
use proptest::option::weighted as sometimes;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use storewright::prelude::*;

use super::step::*;
use crate::harness::{Outcome, failure};

/// A step, and the ways to make it simpler.
pub(super) type Drawn = Box<dyn ValueTree<Value = Step>>;

/// Which calls a sequence dwells on. Each mix has some of every kind.
#[derive(Clone, Copy)]
pub(super) enum Mix {
    Queues,
    Records,
    All,
}

pub(super) fn sequence(mix: Mix, seed: u64, number: u8, steps: usize) -> Outcome<Vec<Drawn>> {
    let mut bytes = [number; 32];
    bytes[..8].copy_from_slice(&seed.to_le_bytes());
    bytes[8] = mix as u8;
    let rng = TestRng::from_seed(RngAlgorithm::ChaCha, &bytes);
    let mut runner = TestRunner::new_with_rng(Config::default(), rng);
    let (queues, records) = match mix {
        Mix::Queues => (85, 3),
        Mix::Records => (10, 85),
        Mix::All => (50, 35),
    };
    let call = prop_oneof![
        queues => queue_call().prop_map(Call::Queue),
        records => record_call().prop_map(Call::Record),
        queues / 6 => (reference(), turn()).prop_map(|(lease, turn)| Call::CommitTurn(lease, turn)),
        1 => (owner(), sometimes(0.7, conversation()), limit())
            .prop_map(|(owner, only, limit)| Call::Erase { owner, only, limit }),
    ];
    let step = (select(&[0, 0, 0, 1, 1, 2][..]), call)
        .prop_map(|(wait, call)| Step { wait, call })
        .boxed();
    let drawn: Result<_, _> = (0..steps).map(|_| step.new_tree(&mut runner)).collect();
    drawn.map_err(|reason| failure("a sequence can be drawn", "a step", reason.to_string()))
}

fn queue_call() -> BoxedStrategy<QueueCall> {
    use ItemState::{Cancelled, Dead, Done, Leased, Pending};
    use QueueCall::*;
    let state = select(&[Pending, Leased, Done, Dead, Cancelled][..]);
    let what = select(&[QueuePurge::Finished, QueuePurge::Dead, QueuePurge::Payloads][..]);
    let status =
        select(&[DeliveryStatus::Delivered, DeliveryStatus::Read, DeliveryStatus::Failed][..]);
    let ending = prop_oneof![
        1 => Just(Ending::Complete),
        3 => Just(Ending::Sent),
        3 => seconds().prop_map(Ending::Retry),
        1 => Just(Ending::GiveUp),
        2 => seconds().prop_map(Ending::Release),
    ];
    prop_oneof![
        9 => (direction(), owner(), vec(item(), 0..5)).prop_map(|(d, o, new)| Enqueue(d, o, new)),
        14 => (direction(), queue(), limit(), seconds())
            .prop_map(|(from, queue, limit, lease)| Claim { from, queue, limit, lease }),
        10 => vec((reference(), ending), 1..4).prop_map(Settle),
        3 => (vec(reference(), 0..3), seconds()).prop_map(|(leases, length)| Renew(leases, length)),
        1 => (reference(), limit()).prop_map(|(lease, limit)| WaitingBehind { lease, limit }),
        1 => reference().prop_map(Item),
        2 => (direction(), owner(), queue(), state, limit())
            .prop_map(|(of, owner, queue, state, limit)| Items { of, owner, queue, state, limit }),
        1 => (direction(), scope(), queue(), limit())
            .prop_map(|(of, scope, queue, limit)| DeadItems { of, scope, queue, limit }),
        2 => reference().prop_map(CancelItem),
        2 => reference().prop_map(RequeueItem),
        2 => (direction(), scope(), queue())
            .prop_map(|(of, scope, queue)| QueueStats { of, scope, queue }),
        4 => (direction(), what, purge()).prop_map(|(of, what, purge)| PurgeItems(of, what, purge)),
        2 => (owner(), vec((reference(), status), 1..4))
            .prop_map(|(owner, reports)| RecordDeliveries(owner, reports)),
        1 => purge().prop_map(PurgeDeliveries),
    ]
    .boxed()
}

fn record_call() -> BoxedStrategy<RecordCall> {
    use ApprovalState::{Approved, Cancelled, Denied, Expired, Pending};
    use RecordCall::*;
    let state = select(&[Pending, Approved, Denied, Expired, Cancelled][..]);
    let order = mostly(Order::OldestFirst, Just(Order::NewestFirst));
    let verdict = select(&[Verdict::Approve, Verdict::Deny][..]);
    prop_oneof![
        7 => (owner(), conversation(), vec(message(), 0..5))
            .prop_map(|(owner, of, new)| AppendMessages(owner, of, new)),
        4 => (owner(), conversation(), order, limit(), sometimes(0.8, Just(()))).prop_map(
            |(owner, of, order, limit, on)| Messages { owner, of, order, limit, resume: on.is_some() }
        ),
        4 => (owner(), conversation(), limit(), sometimes(0.7, 0..24usize))
            .prop_map(|(owner, of, limit, max_bytes)| RecentMessages { owner, of, limit, max_bytes }),
        2 => (owner(), conversation(), 0..5u32)
            .prop_map(|(owner, of, keep)| TrimMessages { owner, of, keep }),
        4 => (owner(), tool()).prop_map(|(owner, call)| BeginToolStep(owner, call)),
        4 => (owner(), tool(), value()).prop_map(|(o, call, result)| SaveToolStep(o, call, result)),
        2 => (owner(), run(), key(2)).prop_map(|(o, run, name)| AbandonToolStep(o, run, name)),
        1 => (owner(), run(), key(2)).prop_map(|(owner, run, name)| ToolStep(owner, run, name)),
        1 => (owner(), run(), limit()).prop_map(|(owner, run, limit)| ToolSteps { owner, run, limit }),
        2 => purge().prop_map(PurgeToolSteps),
        7 => (owner(), approval()).prop_map(|(owner, request)| RequestApproval(owner, request)),
        1 => reference().prop_map(Approval),
        2 => (owner(), state, sometimes(0.5, conversation()), limit())
            .prop_map(|(owner, state, only, limit)| Approvals { owner, state, only, limit }),
        4 => (reference(), verdict, actor(), any::<bool>()).prop_map(
            |(approval, verdict, by, with_reason)| DecideApproval { approval, verdict, by, with_reason }
        ),
        1 => reference().prop_map(CancelApproval),
        2 => (scope(), limit()).prop_map(|(scope, limit)| ExpireApprovals { scope, limit }),
        2 => purge().prop_map(PurgeApprovals),
    ]
    .boxed()
}

fn turn() -> BoxedStrategy<Box<TurnSpec>> {
    let absorb = (mostly(0, Just(1)), 0..3usize).prop_map(|(start, count)| start..start + count);
    (vec(message(), 0..3), vec(approval(), 0..3), vec(item(), 0..3), vec(item(), 0..2), absorb)
        .prop_map(|(messages, approvals, outbound, handoffs, absorb)| {
            Box::new(TurnSpec { messages, approvals, outbound, handoffs, absorb })
        })
        .boxed()
}

fn item() -> BoxedStrategy<ItemSpec> {
    (queue(), key(24), stray((conversation(), value())), select(&[10, 3, 2, 1][..]))
        .prop_map(|(queue, key, stray, max_attempts)| {
            let (conversation, payload) =
                stray.unwrap_or((conversation_of(key.0), ValueNo(key.0 % 8)));
            ItemSpec { queue, conversation, key, payload, max_attempts }
        })
        .boxed()
}

fn message() -> BoxedStrategy<MessageSpec> {
    (key(12), stray(((0..6usize).prop_map(RoleNo), value())), sometimes(0.3, value()))
        .prop_map(|(key, stray, metadata)| {
            let (role, content) = stray.unwrap_or((RoleNo(key.0 % 6), ValueNo(key.0 % 8)));
            MessageSpec { key, role, content, metadata }
        })
        .boxed()
}

fn tool() -> BoxedStrategy<ToolSpec> {
    let (tool, input) = (mostly(0, 0..2usize).prop_map(ToolNo), mostly(ValueNo(0), value()));
    (stray(conversation()), run(), key(2), tool, input)
        .prop_map(|(stray, run, name, tool, input)| {
            let conversation = stray.unwrap_or(ConversationNo(run.0 * name.0));
            ToolSpec { conversation, run, name, tool, input }
        })
        .boxed()
}

fn approval() -> BoxedStrategy<ApprovalSpec> {
    let resume_on = prop_oneof![
        Just(ResumeSpec::TurnQueue),
        queue().prop_map(ResumeSpec::Queue),
        Just(ResumeSpec::Nothing),
    ];
    let strays = (stray(conversation()), stray(value()), stray(run()), stray(resume_on));
    (key(12), (-1..6i64).prop_map(At), strays)
        .prop_map(|(key, deadline, (conversation, subject, run, resume_on))| {
            let usual = match key.0 % 6 {
                3 => ResumeSpec::TurnQueue,
                4 => ResumeSpec::Nothing,
                rest => ResumeSpec::Queue(QueueNo(rest / 5)),
            };
            ApprovalSpec {
                key,
                conversation: conversation.unwrap_or(conversation_of(key.0 / 2)),
                subject: subject.unwrap_or(ValueNo(key.0 % 8)),
                run: run.or((key.0 % 4 < 3).then_some(RunNo(key.0 % 2))),
                deadline: (key.0 % 5 < 3).then_some(deadline),
                decider: (key.0 > 8).then_some(ActorNo(key.0 % 2)),
                resume_on: resume_on.unwrap_or(usual),
            }
        })
        .boxed()
}

/// A record's other fields mostly follow from its key, so that most repeats are true ones. This is
/// the odd value that makes one differ.
fn stray<T: std::fmt::Debug + 'static>(
    value: impl Strategy<Value = T> + 'static,
) -> BoxedStrategy<Option<T>> {
    sometimes(0.08, value).boxed()
}

fn conversation_of(key: usize) -> ConversationNo {
    ConversationNo([0, 0, 0, 1, 1, 2][key % 6])
}

fn purge() -> BoxedStrategy<PurgeSpec> {
    (scope(), select(&[1, 0, 0, -1, -2, -5][..]).prop_map(At), limit())
        .prop_map(|(scope, before, limit)| PurgeSpec { scope, before, limit })
        .boxed()
}

fn reference<const KIND: usize>() -> BoxedStrategy<Ref<KIND>> {
    let aim = prop_oneof![4 => Just(Targeting::Live), 3 => Just(Targeting::Any), 4 => Just(Targeting::Stale), 1 => Just(Targeting::Foreign)];
    (0..4usize, aim).prop_map(|(number, aim)| Ref { number, aim }).boxed()
}

/// `usual` three times in four. Shrinking leads to it.
fn mostly<T>(usual: T, other: impl Strategy<Value = T> + 'static) -> BoxedStrategy<T>
where
    T: Clone + std::fmt::Debug + 'static,
{
    prop_oneof![3 => Just(usual), 1 => other].boxed()
}

fn direction() -> BoxedStrategy<Direction> {
    prop_oneof![2 => Just(Direction::Inbound), 1 => Just(Direction::Outbound)].boxed()
}

fn owner() -> BoxedStrategy<OwnerNo> {
    mostly(OwnerNo(0), Just(OwnerNo(1)))
}

fn scope() -> BoxedStrategy<Option<OwnerNo>> {
    prop_oneof![2 => owner().prop_map(Some), 1 => Just(None)].boxed()
}

fn queue() -> BoxedStrategy<QueueNo> {
    mostly(0, 0..2usize).prop_map(QueueNo).boxed()
}

fn conversation() -> BoxedStrategy<ConversationNo> {
    select(&[0, 0, 0, 1, 1, 2][..]).prop_map(ConversationNo).boxed()
}

fn key(pool: usize) -> BoxedStrategy<KeyNo> {
    (0..pool).prop_map(KeyNo).boxed()
}

fn value() -> BoxedStrategy<ValueNo> {
    (0..8usize).prop_map(ValueNo).boxed()
}

fn run() -> BoxedStrategy<RunNo> {
    (0..2usize).prop_map(RunNo).boxed()
}

fn actor() -> BoxedStrategy<ActorNo> {
    (0..2usize).prop_map(ActorNo).boxed()
}

fn limit() -> BoxedStrategy<u16> {
    select(&[1_000, 3, 2, 1][..]).boxed()
}

fn seconds() -> BoxedStrategy<Seconds> {
    select(&[0, 1, 2, 3, 30][..]).prop_map(Seconds).boxed()
}
