//! The agent on the memory store. Tokio's clock is paused, so the scripted model takes no time.

use std::time::Duration;

use storewright::Result;
use storewright::prelude::*;
use storewright::testing::{Simulation, crash_at_each_step};

use crate::agent::{self, CHAT, Said};

/// Says each of `texts` five seconds after the last, and returns the history after two minutes.
async fn talk(mut test: Simulation, texts: &[&str]) -> Result<Vec<String>> {
    test.add_worker(agent::chat_worker);
    test.add_worker(agent::search_worker);
    let (owner, chat) = (Owner::user("1")?, ConversationId::new("main")?);
    for text in texts {
        let said = Said { text: Some((*text).to_owned()), replaces: None };
        test.store().enqueue_event(&owner, CHAT, &chat, text, said).await?;
        test.run_for(Duration::from_secs(5)).await?;
    }
    test.run_for(Duration::from_mins(2)).await?;
    let history = test.store().recent_messages(&owner, &chat, Window::default()).await?;
    history.messages.iter().map(|message| message.content.decode()).collect()
}

#[tokio::test(start_paused = true)]
async fn research_is_reported_once_whatever_crashes() -> Result<()> {
    let test = async |test| {
        let history = talk(test, &["research owls, r2d2"]).await?;
        assert_eq!(history[2..], ["I found 1 of 2. “owls” has 4 letters", "Are you still there?"]);
        Ok(())
    };
    assert!(crash_at_each_step(test).await?.len() > 10);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_reminder_comes_unless_it_is_dropped() -> Result<()> {
    let reminder = "Here is your reminder.".to_owned();
    assert!(talk(Simulation::new(), &["Remind me in 20 seconds", "hi"]).await?.contains(&reminder));
    assert!(
        !talk(Simulation::new(), &["remind me in 20 seconds", "never mind"])
            .await?
            .contains(&reminder)
    );
    Ok(())
}
