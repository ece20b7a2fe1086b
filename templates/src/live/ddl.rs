//! The little that only a table's DDL tells: what its checks allow, and where its foreign keys are.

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
enum Sort {
    /// A keyword, a number, a name without quotes, or a sign.
    Bare,
    Name,
    Text,
}

struct Token {
    sort: Sort,
    text: String,
    at: Range<usize>,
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
        let names =
            |token: &Token| token.sort != Sort::Text && token.text.eq_ignore_ascii_case(column);
        body.iter().find(|token| names(token))?;
        let mut values = Vec::new();
        for token in body.iter().filter(|token| !names(token)) {
            match token.sort {
                Sort::Text => values.push(token.text.clone()),
                Sort::Bare if token.text.parse::<u64>().is_ok() => values.push(token.text.clone()),
                _ if token.is("json_valid") => return Some(Check::Json),
                // MySQL writes a character set before each text.
                Sort::Bare if token.text.starts_with('_') || token.is_any(LIST_WORDS) => {}
                _ => return None,
            }
        }
        (!values.is_empty()).then_some(Check::OneOf(values))
    })
}

/// One statement, less its foreign keys.
pub fn without_foreign_keys(statement: &str, database: Database) -> String {
    let tokens = tokens(statement, database);
    let is = |at: usize, words: &[&str]| tokens.get(at).is_some_and(|token| token.is_any(words));
    let (mut kept, mut from) = (String::new(), 0);
    for at in (0..tokens.len()).filter(|at| is(*at, &["references"])) {
        let mut start = at;
        let opening = (0..at).rfind(|open| is(*open, &["("]) && past_group(&tokens, *open) == at);
        if let Some(foreign) = opening.and_then(|open| open.checked_sub(2)) {
            start = if is(foreign, &["foreign"]) { foreign } else { at };
        }
        start -= if start >= 2 && is(start - 2, &["constraint"]) { 2 } else { 0 };
        start -= usize::from(start >= 1 && is(start - 1, &[","]));

        let mut end = at + if is(at + 2, &["."]) { 4 } else { 2 };
        end = past_group(&tokens, end);
        loop {
            end += match () {
                () if is(end, &["on"]) => 3 + usize::from(is(end + 2, &["set", "no"])),
                () if is(end, &["match", "initially"]) => 2,
                () if is(end, &["not"]) && is(end + 1, &["deferrable"]) => 2,
                () if is(end, &["deferrable"]) => 1,
                () => break,
            };
        }
        let past =
            |count: usize| tokens[..count.min(tokens.len())].last().map_or(0, |last| last.at.end);
        kept.push_str(statement.get(from..past(start)).unwrap_or_default());
        from = past(end);
    }
    kept + &statement[from..]
}

impl Token {
    fn is(&self, word: &str) -> bool {
        self.sort == Sort::Bare && self.text.eq_ignore_ascii_case(word)
    }

    fn is_any(&self, words: &[&str]) -> bool {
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

fn tokens(sql: &str, database: Database) -> Vec<Token> {
    let backslashes = matches!(database, Database::MySql | Database::MariaDb);
    let is_word = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    let (mut tokens, mut rest) = (Vec::new(), sql.trim_start());
    while let Some(first) = rest.chars().next() {
        let start = sql.len() - rest.len();
        let past = |mark: &str| rest[2..].split_once(mark).map_or("", |(_, after)| after);
        let (token, after) = match first {
            '-' if rest.starts_with("--") => (None, past("\n")),
            '/' if rest.starts_with("/*") => (None, past("*/")),
            '\'' => quoted(Sort::Text, rest, '\'', backslashes),
            '"' | '`' => quoted(Sort::Name, rest, first, false),
            '[' if database == Database::Sqlite => quoted(Sort::Name, rest, ']', false),
            _ => {
                let word = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
                let (text, after) = rest.split_at(word.max(first.len_utf8()));
                (Some((Sort::Bare, text.to_owned())), after)
            }
        };
        let at = start..sql.len() - after.len();
        tokens.extend(token.map(|(sort, text)| Token { sort, text, at }));
        rest = after.trim_start();
    }
    tokens
}

fn quoted(sort: Sort, sql: &str, close: char, backslashes: bool) -> (Option<(Sort, String)>, &str) {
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
    (Some((sort, text)), chars.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_foreign_keys_leave_a_statement() {
        let sqlite = "CREATE TABLE t (\
            a INT CHECK (a > 0) CONSTRAINT f REFERENCES [p q] ON DELETE SET NULL NOT NULL, \
            \"references\" TEXT DEFAULT 'references x' /* references y */, \
            b REFERENCES p (id) NOT DEFERRABLE INITIALLY IMMEDIATE DEFAULT 1, \
            CONSTRAINT g FOREIGN KEY (a, b) REFERENCES p (c, d) ON UPDATE CASCADE, UNIQUE (b))";
        assert_eq!(
            without_foreign_keys(sqlite, Database::Sqlite),
            "CREATE TABLE t (a INT CHECK (a > 0) NOT NULL, \
             \"references\" TEXT DEFAULT 'references x' /* references y */, b DEFAULT 1, UNIQUE (b))",
        );
        let mysql = "CREATE TABLE `t` (\n `a` int COMMENT 'it\\'s references',\n \
            CONSTRAINT `f` FOREIGN KEY (`a`) REFERENCES `live`.`p` (`id`) ON DELETE NO ACTION\n)";
        assert_eq!(
            without_foreign_keys(mysql, Database::MySql),
            "CREATE TABLE `t` (\n `a` int COMMENT 'it\\'s references'\n)",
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
