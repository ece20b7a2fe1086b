//! What `adopt` cannot tell by itself: printed all at once, or asked one by one on a terminal.

use std::io::BufRead;

use crate::shown::{self, shell};

/// The parts of an answer that the user must replace.
const BLANKS: [&str; 7] = ["VALUE", "NAME", "KIND", "ID", "JSON", "COLUMN", "PARENT"];

pub struct Question {
    pub text: String,
    /// The likeliest comes first.
    pub answers: Vec<Answer>,
}

/// A flag that answers a question.
pub struct Answer {
    flag: &'static str,
    value: String,
    meaning: String,
}

impl Answer {
    pub fn new(flag: &'static str, value: String, meaning: &str) -> Self {
        Self { flag, value, meaning: meaning.to_owned() }
    }

    fn line(&self, before: &str) -> [String; 2] {
        [format!("{before}--{} {}", self.flag, shell(&self.value)), self.meaning.clone()]
    }
}

pub fn print(questions: &[Question]) {
    for (number, question) in questions.iter().enumerate() {
        shown::err(format_args!("{}. {}", number + 1, question.text));
        shown::columns(question.answers.iter().map(|it| it.line("     ")), shown::err);
        shown::err("");
    }
    shown::err("Nothing was written. Run the command again with an answer to each question.");
}

impl Question {
    /// The flag and the value that the user picks, unless the input ends first.
    pub fn ask(&self, input: &mut impl BufRead) -> Option<[String; 2]> {
        let mut read = |prompt: String| {
            shown::prompt(&prompt);
            let mut line = String::new();
            input.read_line(&mut line).ok().filter(|read| *read > 0).map(|_| line.trim().to_owned())
        };
        shown::err(&self.text);
        let lines = (1..).zip(&self.answers).map(|(number, it)| it.line(&format!("  {number}. ")));
        shown::columns(lines, shown::err);
        let answer = loop {
            let line = read("Which one? [1] ".to_owned())?;
            let number: Option<usize> = if line.is_empty() { Some(1) } else { line.parse().ok() };
            if let Some(answer) = number.and_then(|number| self.answers.get(number.checked_sub(1)?))
            {
                break answer;
            }
        };
        let mut value = String::new();
        for part in answer.value.split_inclusive(['=', ':', '.', ',']) {
            let word = part.trim_end_matches(['=', ':', '.', ',']);
            let typed = if BLANKS.contains(&word) { read(value.clone())? } else { word.to_owned() };
            value += &(typed + &part[word.len()..]);
        }
        shown::err("");
        Some([format!("--{}", answer.flag), value])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_picked_by_its_number_and_its_blanks_are_filled() {
        let answers = vec![
            Answer::new("ignore", "messages.kind".to_owned(), ""),
            Answer::new("labels", "messages.role=user:VALUE,assistant:VALUE".to_owned(), ""),
        ];
        let question = Question { text: String::new(), answers };
        let asked = |typed: &str| question.ask(&mut typed.as_bytes()).map(|it| it.join(" "));
        assert_eq!(asked("\n").unwrap(), "--ignore messages.kind");
        assert_eq!(
            asked("0\nx\n 2\r\nin\nout\n").unwrap(),
            "--labels messages.role=user:in,assistant:out"
        );
        assert_eq!(asked("2\nin\n"), None);
    }
}
