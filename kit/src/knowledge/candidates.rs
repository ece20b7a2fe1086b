//! Checks the facts that a model proposes.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use regex_lite::Regex;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Category;
use crate::{Clock, Limit, Result, SystemClock, Text};

/// The most that an extractor may answer.
const OUTPUT_BYTES: usize = 1 << 20;

/// Private keys, the tokens of well-known services, JWTs, and passwords in URLs or after a label.
const CREDENTIALS: &str = r"(?x)
    -----BEGIN\x20[A-Z\x20]*PRIVATE\x20KEY
  | \b(?:AKIA|ASIA)[A-Z0-9]{16}
  | \b(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza)[\w-]{16}
  | \beyJ[\w-]{8,}\.[\w-]{8,}\.
  | ://[^\s/:@]*:[^\s/@]+@
  | (?i:\bbearer\s+[\w.~+/-]{20})
  | (?i:(?:pass(?:word|phrase|wd)|secret|(?:api|secret|access|private)[\x20_-]?key|token)\x22?\s*[:=]\s*\S{4})
  | (?i:\b(?:pass(?:word|phrase)|api[\x20_-]?key)\s+is\s+\S{4})
";

/// What may be learned. It is a filter on a model's output, not a guarantee.
#[derive(Clone)]
#[must_use]
pub struct LearningPolicy {
    categories: BTreeSet<Category>,
    most_candidates: usize,
    text_bytes: usize,
    refusals: Vec<Refuses>,
    pub(super) clock: Arc<dyn Clock>,
}

type Refuses = Arc<dyn Fn(&Candidate) -> bool + Send + Sync>;

/// A fact that an extractor proposed, and the policy accepted. It has no say in its scope.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// What it is about.
    pub category: Category,
    /// What is known.
    pub text: Text,
    /// When it stops being true.
    pub expires_at: Option<Timestamp>,
}

/// What became of an extractor's output.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Validated {
    /// Those that may be remembered, in order.
    pub accepted: Vec<Candidate>,
    /// The others, in order.
    pub refused: Vec<RefusedCandidate>,
}

/// A candidate that was refused. Its text is left out, since it may be a credential.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RefusedCandidate {
    /// Its place in the array, or `None` if the output was refused as a whole.
    pub index: Option<usize>,
    /// Why.
    pub reason: RefusalReason,
}

/// Why a candidate was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RefusalReason {
    /// The output is no JSON array, or the candidate is not an object with just a `category`, a
    /// `text` that is not blank, and perhaps an RFC 3339 `expires_at`.
    Malformed,
    /// Its text is too long, or the output is over 1 MiB.
    TooLarge,
    /// It comes after as many as the policy looks at. One refusal stands for all from there on.
    TooMany,
    /// Its category is not among those allowed.
    Category,
    /// Its expiry has passed.
    Expired,
    /// Its text has the shape of a key, a token or a password.
    Credential,
    /// Its text has a control character other than a tab or a line end, or one that is invisible or
    /// reorders text.
    HiddenCharacters,
    /// The host's own rule refused it.
    Policy,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Proposed {
    category: String,
    text: String,
    expires_at: Option<Timestamp>,
}

/// Sorts an extractor's `output` into what may be remembered and what may not.
///
/// The output is untrusted. It should be a JSON array of objects such as
/// `{"category": "preference", "text": "Takes the train", "expires_at": null}`, bare or in a
/// Markdown code fence.
pub fn validate_learning_candidates(output: &str, policy: &LearningPolicy) -> Validated {
    let mut validated = Validated::default();
    let proposals = match output.len() {
        ..=OUTPUT_BYTES => serde_json::from_str::<Vec<&RawValue>>(output)
            .or_else(|_| serde_json::from_str(fenced(output).unwrap_or_default()))
            .or(Err(RefusalReason::Malformed)),
        _ => Err(RefusalReason::TooLarge),
    };
    let proposals = proposals.unwrap_or_else(|reason| {
        validated.refused.push(RefusedCandidate { index: None, reason });
        Vec::new()
    });
    for (index, proposal) in proposals.iter().enumerate().take(policy.most_candidates + 1) {
        let judged = match index < policy.most_candidates {
            true => policy.judge(proposal.get()),
            false => Err(RefusalReason::TooMany),
        };
        match judged {
            Ok(candidate) => validated.accepted.push(candidate),
            Err(reason) => validated.refused.push(RefusedCandidate { index: Some(index), reason }),
        }
    }
    validated
}

/// What lies between the first code fence in `output` and the last, without the language's name.
fn fenced(output: &str) -> Option<&str> {
    let start = ["```", "~~~"].into_iter().filter_map(|fence| Some((output.find(fence)?, fence)));
    let (_, fence) = start.min()?;
    let (inside, _) = output.split_once(fence)?.1.rsplit_once(fence)?;
    let inside = inside.trim_matches(['`', '~']).trim_start();
    Some(inside.trim_start_matches(|c: char| c.is_ascii_alphanumeric()))
}

impl LearningPolicy {
    /// Allows facts of these categories: up to 16 from one turn, of 2 KiB each.
    pub fn new(categories: impl IntoIterator<Item = Category>) -> Self {
        Self {
            categories: categories.into_iter().collect(),
            most_candidates: 16,
            text_bytes: 2 << 10,
            refusals: Vec::new(),
            clock: Arc::new(SystemClock),
        }
    }

    /// Looks at this many candidates of one output.
    pub fn max_candidates(mut self, limit: Limit) -> Self {
        self.most_candidates = limit.get();
        self
    }

    /// Sets the longest text.
    pub fn max_text_bytes(mut self, bytes: usize) -> Self {
        self.text_bytes = bytes;
        self
    }

    /// Also refuses the candidates for which `rule` is true.
    pub fn refuse_if(mut self, rule: impl Fn(&Candidate) -> bool + Send + Sync + 'static) -> Self {
        self.refusals.push(Arc::new(rule));
        self
    }

    /// Judges expiries by `clock`, for tests.
    pub fn clock(mut self, clock: impl Clock) -> Self {
        self.clock = Arc::new(clock);
        self
    }

    fn judge(&self, proposal: &str) -> Result<Candidate, RefusalReason> {
        // Serde would also take a struct's fields as an array.
        let proposed =
            serde_json::from_str::<Proposed>(proposal).ok().filter(|_| proposal.starts_with('{'));
        let Proposed { category, text, expires_at } = proposed.ok_or(RefusalReason::Malformed)?;
        let category = self.categories.iter().find(|known| known.as_str() == category);
        let reason = match (text.trim(), category) {
            ("", _) => RefusalReason::Malformed,
            _ if text.len() > self.text_bytes => RefusalReason::TooLarge,
            (_, None) => RefusalReason::Category,
            _ if expires_at.is_some_and(|end| end <= self.clock.now()) => RefusalReason::Expired,
            _ if has_hidden(&text) => RefusalReason::HiddenCharacters,
            _ if has_credential(&text) => RefusalReason::Credential,
            (text, Some(category)) => {
                let text = Text::new(text).or(Err(RefusalReason::TooLarge))?;
                let candidate = Candidate { category: category.clone(), text, expires_at };
                if !self.refusals.iter().any(|refuses| refuses(&candidate)) {
                    return Ok(candidate);
                }
                RefusalReason::Policy
            }
        };
        Err(reason)
    }
}

/// A variation selector is allowed only after an ideograph, whose form it picks.
fn has_hidden(text: &str) -> bool {
    let is_ideograph = |c| matches!(c, '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}');
    let is_stray = |before, c| matches!(c, '\u{e0100}'..='\u{e01ef}') && !is_ideograph(before);
    let befores = std::iter::once(' ').chain(text.chars());
    befores.zip(text.chars()).any(|(before, c)| is_hidden(c) || is_stray(before, c))
}

/// The joiners that some scripts and emoji need are allowed.
fn is_hidden(c: char) -> bool {
    let reorders = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let invisible =
        matches!(c, '\u{200b}' | '\u{2060}'..='\u{2064}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let carries_data = matches!(c, '\u{e0000}'..='\u{e007f}');
    reorders || invisible || carries_data || (c.is_control() && !matches!(c, '\t' | '\n' | '\r'))
}

fn has_credential(text: &str) -> bool {
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(CREDENTIALS).ok());
    PATTERN.as_ref().is_none_or(|pattern| pattern.is_match(text))
}

impl fmt::Debug for LearningPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LearningPolicy")
            .field("categories", &self.categories)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn reason(text: &str) -> Option<RefusalReason> {
        let output = json!([{"category": "c", "text": text}]).to_string();
        let policy = LearningPolicy::new(["c".parse().unwrap()]);
        validate_learning_candidates(&output, &policy).refused.first().map(|it| it.reason)
    }

    #[test]
    fn the_shapes_of_credentials_are_refused() {
        let tail = "A1".repeat(12);
        let stems = [
            "key AKIA",
            "sk-",
            "sk_live_",
            "ghp_",
            "xoxb-",
            "Bearer ",
            "DB_PASSWORD=",
            "My password is ",
        ];
        let whole = [
            "-----BEGIN RSA PRIVATE KEY-----",
            "eyJhbGciOiJ9.eyJzdWIiOiJ9.x",
            "db://me:pw@host",
            "redis://:pw@host",
            "AWS_SECRET_ACCESS_KEY=abcd",
            "SECRET_KEY: abcd",
            r#"{"api_key": "abcd"}"#,
        ];
        for text in
            stems.map(|stem| format!("{stem}{tail}")).iter().map(String::as_str).chain(whole)
        {
            assert_eq!(reason(text), Some(RefusalReason::Credential), "{text}");
        }
    }

    #[test]
    fn characters_that_show_nothing_are_refused() {
        for hidden in ['\u{200b}', '\u{202e}', '\u{2062}', '\u{206a}', '\u{e0041}', '\u{e0100}'] {
            assert_eq!(reason(&format!("a{hidden}b")), Some(RefusalReason::HiddenCharacters));
        }
    }

    #[test]
    fn ordinary_words_and_scripts_pass() {
        for text in [
            "Forgot a password twice",
            "葛\u{e0100}城",
            "Runs a task-management-and-planning app",
            "See https://example.com:8080/a@b",
            "می\u{200c}خواهم",
            "👩\u{200d}💻\r\n\tok",
        ] {
            assert_eq!(reason(text), None, "{text}");
        }
    }

    #[test]
    fn an_array_in_a_code_fence_is_read() {
        let array = r#"[{"category": "habit", "text": "Writes ``` a lot"}]"#;
        let policy = LearningPolicy::new(["habit".parse().unwrap()]);
        for output in [
            format!("```json\n{array}\n```"),
            format!("Here you are:\r\n\r\n```` JSON\r\n{array}\r\n````\r\nAnything else?"),
            format!("~~~\n{array}\n~~~\n"),
            format!("```{array}```"),
            array.to_owned(),
        ] {
            let validated = validate_learning_candidates(&output, &policy);
            assert_eq!((validated.accepted.len(), validated.refused), (1, vec![]), "{output}");
        }
    }

    #[test]
    fn an_output_that_is_no_array_or_too_long_is_refused_whole() {
        let (policy, long) = (LearningPolicy::new([]), format!("[{}]", " ".repeat(OUTPUT_BYTES)));
        for (output, reason) in [
            ("Sure! []", RefusalReason::Malformed),
            ("{}", RefusalReason::Malformed),
            (&long, RefusalReason::TooLarge),
        ] {
            let refused = validate_learning_candidates(output, &policy).refused;
            assert_eq!(refused, [RefusedCandidate { index: None, reason }]);
        }
    }
}
