//! The agent: one handler for the conversation, and one for the searches that it starts.

use std::time::Duration;

use sea_orm::{ConnectionTrait, DbBackend, Statement};
use serde::{Deserialize, Serialize};
use storewright::Error;
use storewright::prelude::*;
use storewright::sessions::CrumbStore;
use storewright::worker::{Failure, Job, TurnBuilder, Worker};

use crate::model::{self, Intent};

pub const CHAT: &str = "chat";
const SEARCH: &str = "search";

/// The real store, or the memory store of a test.
pub trait ChatStore: RuntimeStore + CrumbStore + Clone + 'static {}

impl<S: RuntimeStore + CrumbStore + Clone + 'static> ChatStore for S {}

/// What the page sends.
#[derive(Serialize, Deserialize)]
pub struct Said {
    /// A request for another answer has no text.
    pub text: Option<String>,
    /// The message to edit, or the answer to regenerate.
    pub replaces: Option<MessageId>,
}

/// What the agent remembers of a conversation, beside its history.
#[derive(Default, Serialize, Deserialize)]
pub struct Profile {
    pub name: Option<String>,
}

pub fn chat_worker(store: impl ChatStore) -> storewright::Result<Worker> {
    Ok(Worker::inbound(store, CHAT.parse()?, converse)
        .debounce(Duration::from_millis(700), Duration::from_secs(3))
        .interruptible(Duration::from_secs(1))
        // Another process takes over this soon after a crash.
        .lease(Duration::from_secs(4)))
}

pub fn search_worker(store: impl ChatStore) -> storewright::Result<Worker> {
    Ok(Worker::inbound(store, SEARCH.parse()?, search).per_owner(3).lease(Duration::from_secs(4)))
}

async fn converse(job: Job<impl ChatStore>) -> Result<Turn, Failure> {
    let words = match job.kind() {
        EventKind::Timer(timer) => timer.payload.decode()?,
        EventKind::Joined(joined) => {
            let found: Vec<String> = joined.results()?;
            format!("I found {} of {}. {}", found.len(), joined.outcomes.len(), found.join(". "))
        }
        _ => return answer(&job).await,
    };
    job.turn().message(Role::Assistant, speak(&job, &words).await?).build()
}

/// Answers a burst of messages.
async fn answer(job: &Job<impl ChatStore>) -> Result<Turn, Failure> {
    let (mut window, mut turn) = (WindowQuery::from(Window::newest(Limit::new(8)?)), job.turn());
    let mut burst: Vec<Said> = job.payloads()?;
    // An edit takes back all that came after the message that it replaces.
    burst.drain(..burst.iter().rposition(|said| said.replaces.is_some()).unwrap_or(0));
    let replaces = burst.first().and_then(|said| said.replaces.clone());
    if let Some(id) = &replaces {
        (window, turn) = (window.before(id), turn.rewind(id));
    }
    let history = match job.history(window).await {
        // This is a second click on a message that has gone.
        Err(Error::NotFound(_)) if burst.len() == 1 => return Ok(Turn::new()),
        history => history?,
    };
    if history.leaves_out
        && replaces.is_none()
        && let Some(older) = job.left_out(Window::newest(Limit::new(4)?), Limit::MAX).await?
    {
        let earlier = older.summary.as_ref().map(Json::decode).transpose()?;
        turn = turn.summarize(&older.through, model::summarize(earlier, &older.messages));
    }

    let mut profile: Profile = job.state().await?.unwrap_or_default();
    let mut texts = Vec::from_iter(burst.into_iter().filter_map(|said| said.text));
    turn = turn.users(&texts);
    if texts.is_empty() {
        let question = history.messages.last().map(|message| message.content.decode());
        texts.extend(question.transpose()?);
    }
    let mut replies = Vec::new();
    for text in &texts {
        turn = act(job.owner(), turn, text, &mut profile, &mut replies);
    }
    if replies.len() < texts.len() {
        replies.push(model::chat(profile.name.as_deref(), &history, &texts));
    }
    turn.message(Role::Assistant, speak(job, &replies.join(" ")).await?)
        .set_state(&profile)
        .set_idle_timer("nudge", Duration::from_mins(1), "Are you still there?")
        .build()
}

/// Adds to the turn what one message asks for, and to `replies` what to say about it.
fn act(
    owner: &Owner,
    turn: TurnBuilder,
    text: &str,
    profile: &mut Profile,
    replies: &mut Vec<String>,
) -> TurnBuilder {
    let (turn, reply) = match model::intent(text) {
        Intent::Introduce(name) => {
            profile.name = Some(name.to_owned());
            (turn, "I will remember that.")
        }
        Intent::Note(note) => {
            let values = [owner.to_string().into(), note.into()];
            let insert = Statement::from_sql_and_values(
                DbBackend::Sqlite,
                "INSERT INTO notes VALUES (?, ?)",
                values,
            );
            let write = storewright_seaorm::app_write("note", async move |tx| {
                tx.execute_raw(insert).await?;
                Ok(())
            });
            (turn.execute(write), "It is in your notes.")
        }
        Intent::Remind(delay) => {
            (turn.set_timer("reminder", delay, "Here is your reminder."), "I will.")
        }
        Intent::Research(topics) => {
            let within = |fan_out: FanOut| Ok(fan_out.deadline(Duration::from_secs(30)));
            (
                turn.fan_out_with("research", SEARCH, topics, within),
                "I am looking into it. Talk to me meanwhile.",
            )
        }
        Intent::NeverMind => {
            (turn.cancel_timer("reminder").cancel_fan_out("research"), "I have dropped it.")
        }
        Intent::Chat => return turn,
    };
    replies.push(reply.to_owned());
    turn
}

/// Streams `words`, and returns as many as were out when a new message came.
async fn speak(job: &Job<impl ChatStore>, words: &str) -> Result<String, Failure> {
    let stream = job.stream();
    job.run_step("model", async |_| {
        let mut spoken = String::new();
        for word in words.split_inclusive(' ') {
            tokio::select! {
                () = model::think() => stream.text(word).await?,
                () = job.interrupted() => match spoken.is_empty() {
                    true => return Err(Failure::interrupted()),
                    false => return Ok(spoken + "…"),
                },
            }
            spoken += word;
        }
        Ok(spoken)
    })
    .await
}

async fn search(job: Job<impl ChatStore>) -> Result<Turn, Failure> {
    let topic: String = job.payload().decode()?;
    job.stream().text(&format!("Searching for “{topic}”")).await?;
    let found = job.run_step("search", async |_| Ok(model::search(&topic).await)).await?;
    job.turn().result(found.ok_or_else(|| Failure::give_up("nothing was found"))?).build()
}
