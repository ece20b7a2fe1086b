//! The little that only a table's DDL tells: what its checks allow, its defaults, and what it names.

use std::ops::Range;

use storewright::sql::Database;

/// All that a list of allowed values is written with, apart from the column and the values.
const LIST_WORDS: &[&str] = &[
    "(",
    ")",
    "[",
    "]",
    ",",
    "=",
    ":",
    "in",
    "any",
    "array",
    "or",
    "is",
    "null",
    "text",
    "character",
    "varying",
    "bpchar",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum TokenKind {
    /// A keyword, a number, a name without quotes, or a sign.
    Bare,
    Name,
    Text,
}

pub(super) struct Token {
    pub(super) kind: TokenKind,
    pub(super) text: String,
    pub(super) at: Range<usize>,
}

/// What a check says of one column.
#[derive(Debug, PartialEq)]
pub enum Check {
    OneOf(Vec<String>),
    Json,
}

/// What the first check in `ddl` that is of a known form says of `column`.
pub fn check_on(column: &str, ddl: &str, database: Database) -> Option<Check> {
    let tokens = tokens(ddl, database);
    let starts = (0..tokens.len()).filter(|at| tokens[*at].is("check")).map(|at| at + 1);
    starts.filter_map(|start| tokens.get(start..past_group(&tokens, start))).find_map(|body| {
        let names = |token: &Token| {
            token.kind != TokenKind::Text && token.text.eq_ignore_ascii_case(column)
        };
        body.iter().find(|token| names(token))?;
        let mut values = Vec::new();
        for token in body.iter().filter(|token| !names(token)) {
            match token.kind {
                TokenKind::Text => values.push(token.text.clone()),
                TokenKind::Bare if token.text.parse::<u64>().is_ok() => {
                    values.push(token.text.clone())
                }
                _ if token.is("json_valid") => return Some(Check::Json),
                // MySQL writes a character set before each text.
                TokenKind::Bare if token.text.starts_with('_') || token.is_any(LIST_WORDS) => {}
                _ => return None,
            }
        }
        (!values.is_empty()).then_some(Check::OneOf(values))
    })
}

/// The most characters that a check such as `char_length(column) <= 100` allows.
pub fn max_chars(column: &str, ddl: &str, database: Database) -> Option<usize> {
    let mut tokens = tokens(ddl, database);
    tokens.retain(|token| !token.is_any(&["(", ")", ":", "text"]) || token.text == column);
    let limit = |at: usize| {
        let [function, name, rest @ ..] = tokens.get(at..)? else { return None };
        let counts =
            function.is_any(&["length", "char_length", "character_length", "octet_length"]);
        (counts && name.text.eq_ignore_ascii_case(column)).then_some(())?;
        let rest = Vec::from_iter(rest.iter().take(5).map(|it| it.text.to_lowercase()));
        let most = match &Vec::from_iter(rest.iter().map(String::as_str).filter(|it| *it != column))
            [..]
        {
            ["<", "=", most, ..] | ["between", _, "and", most, ..] => most.parse::<usize>().ok()?,
            ["<", past, ..] => past.parse::<usize>().ok()?.checked_sub(1)?,
            _ => return None,
        };
        // A limit in bytes must hold for the longest characters.
        let is_mysql = matches!(database, Database::MySql | Database::MariaDb);
        Some(if function.is("octet_length") || (is_mysql && function.is("length")) {
            most / 4
        } else {
            most
        })
    };
    (0..tokens.len()).filter_map(limit).min()
}

/// Where a column gets its value when an insert leaves it out.
#[derive(Debug, PartialEq)]
pub enum ColumnDefault {
    /// From a counter of the database's.
    Counter,
    Constant(String),
    /// From an expression, or nowhere.
    Other,
}

/// What the first table in `ddl` says of the default of `column`.
pub fn preset(column: &str, ddl: &str, database: Database) -> ColumnDefault {
    let tokens = tokens(ddl, database);
    let mut depth = 0;
    let mut definitions = tokens.split(|token| {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        depth == 1 && token.is_any(&["(", ","])
    });
    let is_its = |it: &&[Token]| it.first().is_some_and(|name| name.text == column);
    let definition = definitions.by_ref().skip(1).find(is_its).unwrap_or_default();
    if definition
        .iter()
        .skip(1)
        .any(|token| token.is_any(&["nextval", "identity", "auto_increment"]))
    {
        return ColumnDefault::Counter;
    }
    let mut after = definition.iter().skip(1).skip_while(|token| !token.is("default")).skip(1);
    match after.find(|token| !token.is("(")) {
        Some(it) if it.kind == TokenKind::Text || it.text.parse::<u64>().is_ok() => {
            ColumnDefault::Constant(it.text.clone())
        }
        Some(it) if it.is_any(&["true", "false"]) => {
            ColumnDefault::Constant(it.text.to_lowercase())
        }
        _ => ColumnDefault::Other,
    }
}

/// Every word, name, number and text in `sql`, in lower case.
pub fn words(sql: &str, database: Database) -> Vec<String> {
    tokens(sql, database).into_iter().map(|token| token.text.to_lowercase()).collect()
}

/// The settings that `sql` reads with `current_setting`.
pub fn settings(sql: &str) -> Vec<String> {
    let tokens = tokens(sql, Database::Postgres);
    let calls =
        tokens.windows(3).filter(|it| it[0].is("current_setting") && it[2].kind == TokenKind::Text);
    calls.map(|call| call[2].text.clone()).collect()
}

impl Token {
    pub(super) fn is(&self, word: &str) -> bool {
        self.kind == TokenKind::Bare && self.text.eq_ignore_ascii_case(word)
    }

    pub(super) fn is_any(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.is(word))
    }
}

/// The place after the parentheses that open at `start`, or `start` if none do.
fn past_group(tokens: &[Token], start: usize) -> usize {
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate().skip(start) {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        if depth <= 0 {
            return if at == start { start } else { at + 1 };
        }
    }
    start
}

pub(super) fn tokens(sql: &str, database: Database) -> Vec<Token> {
    let backslashes = matches!(database, Database::MySql | Database::MariaDb);
    let is_word = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    let (mut tokens, mut rest) = (Vec::new(), sql.trim_start());
    while let Some(first) = rest.chars().next() {
        let start = sql.len() - rest.len();
        let past = |mark: &str| rest[2..].split_once(mark).map_or("", |(_, after)| after);
        let (token, after) = match first {
            '-' if rest.starts_with("--") => (None, past("\n")),
            '/' if rest.starts_with("/*") => (None, past("*/")),
            '\'' => quoted(TokenKind::Text, rest, '\'', backslashes),
            '"' | '`' => quoted(TokenKind::Name, rest, first, false),
            '[' if database == Database::Sqlite => quoted(TokenKind::Name, rest, ']', false),
            _ => {
                let word = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
                let (text, after) = rest.split_at(word.max(first.len_utf8()));
                (Some((TokenKind::Bare, text.to_owned())), after)
            }
        };
        let at = start..sql.len() - after.len();
        tokens.extend(token.map(|(kind, text)| Token { kind, text, at }));
        rest = after.trim_start();
    }
    tokens
}

fn quoted(
    kind: TokenKind,
    sql: &str,
    close: char,
    backslashes: bool,
) -> (Option<(TokenKind, String)>, &str) {
    let (mut text, mut chars) = (String::new(), sql[1..].chars());
    while let Some(c) = chars.next() {
        let escapes =
            (c == close && chars.as_str().starts_with(close)) || (c == '\\' && backslashes);
        match c {
            _ if escapes => text.extend(chars.next()),
            _ if c == close => break,
            _ => text.push(c),
        }
    }
    (Some((kind, text)), chars.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_on_length_is_read_in_each_spelling() {
        for (database, ddl, expected) in [
            (Database::Postgres, "CHECK ((char_length((body)::text) <= 100))", Some(100)),
            (Database::Postgres, "CHECK (octet_length(body) < 101)", Some(25)),
            (Database::Sqlite, "CHECK (length(\"body\") BETWEEN 1 AND 9)", Some(9)),
            (Database::MySql, "CHECK (length(`body`) <= 40)", Some(10)),
            (Database::Sqlite, "CHECK (length(body) > 0 AND length(other) <= 5)", None),
        ] {
            assert_eq!(max_chars("body", ddl, database), expected, "{ddl}");
        }
    }

    #[test]
    fn a_default_is_found_by_its_own_column() {
        let ddl = "CREATE TABLE t (a numeric(8, 2) CHECK (b > 0), b int DEFAULT nextval('s'), \
                   \"c d\" text DEFAULT 'new'::text, e bool DEFAULT FALSE, f date DEFAULT now())";
        let constant = |text: &str| ColumnDefault::Constant(text.to_owned());
        assert_eq!(
            ["a", "b", "c d", "e", "f"].map(|column| preset(column, ddl, Database::Postgres)),
            [
                ColumnDefault::Other,
                ColumnDefault::Counter,
                constant("new"),
                constant("false"),
                ColumnDefault::Other
            ],
        );
    }

    #[test]
    fn a_check_is_understood_only_if_it_lists_values_or_asks_for_json() {
        let one_of = || Some(Check::OneOf(vec!["it's".to_owned(), "ai".to_owned()]));
        for (database, ddl, expected) in [
            (Database::Sqlite, "CHECK (other IN ('x')), CHECK(Who in ('it''s','ai'))", one_of()),
            (Database::MySql, "CHECK ((`who` in (_utf8mb4'it\\'s',_utf8mb4'ai')))", one_of()),
            (
                Database::Postgres,
                "CHECK (((who)::text = ANY ((ARRAY['it''s'::character varying, 'ai'])::text[])))",
                one_of(),
            ),
            (Database::Sqlite, "CHECK (json_valid(who))", Some(Check::Json)),
            (Database::Sqlite, "CHECK (who NOT IN ('x'))", None),
            (Database::Sqlite, "CHECK (who = 'x' OR other = 'y')", None),
            (Database::Sqlite, "CHECK (who <> '') CHECK ('", None),
        ] {
            assert_eq!(check_on("who", ddl, database), expected, "{ddl}");
        }
    }
}
