//! Rust names for whatever a database calls things.

use heck::{ToSnakeCase, ToUpperCamelCase};

/// Rust's keywords, and the names that the ORMs' macros or the generated code have a use for.
const TAKEN: &str = "\
    abstract as async await become box break const continue crate do dyn else enum extern false \
    final fn for gen if impl in let loop macro match mod move mut override priv pub ref return \
    self static struct super trait true try type typeof union unsafe unsized use virtual where \
    while yield \
    alloc all_columns bool chrono columns core diesel dsl f32 f64 i8 i16 i32 i64 sea_orm serde_json \
    star std storewright str table test tokio u8 u16 u32 u64 url usize uuid";

/// Hands out names that differ in snake case and in camel case alike.
#[derive(Default)]
pub struct Names(Vec<String>);

impl Names {
    /// A name like `sql`. `noun` mends one that cannot stand alone.
    pub fn make(&mut self, sql: &str, noun: &str) -> String {
        let ascii = sql.replace(|c: char| !c.is_ascii_alphanumeric(), " ").to_snake_case();
        let stem = match ascii.chars().next() {
            None => noun.to_owned(),
            Some('0'..='9') => format!("{noun}_{ascii}"),
            _ => ascii,
        };
        // SeaORM finds a column by going to camel case and back.
        let stem = stem.to_upper_camel_case().to_snake_case();
        let stem = if is_taken(&stem) { format!("{stem}_{noun}") } else { stem };
        let mut name = stem.clone();
        for number in 2.. {
            if !self.0.contains(&name.replace('_', "")) {
                break;
            }
            name = format!("{stem}{number}");
        }
        self.0.push(name.replace('_', ""));
        name
    }
}

pub fn is_taken(name: &str) -> bool {
    TAKEN.split_whitespace().any(|taken| taken == name)
}

/// `text` as a string literal, without escapes where a raw one does.
pub fn string(text: &str) -> String {
    let plain = text.chars().all(|c| c == '\n' || c == ' ' || c.is_ascii_graphic());
    match (plain && !text.contains("\"#"), text.contains('"'), text.contains('\n')) {
        (true, true, _) => format!("r#\"{text}\"#"),
        (true, _, true) => format!("r\"{text}\""),
        _ => format!("{text:?}"),
    }
}

/// `text` as it can stand in backticks in a comment or in Markdown.
pub fn prose(text: &str) -> String {
    text.replace('`', "'").escape_debug().to_string().replace("\\\"", "\"").replace("\\'", "'")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_names_become_distinct_identifiers() {
        let mut names = Names::default();
        let odd = ["type", "Self", "chatId", "chat id", "2fa", "a_1", "a1", "正文", "", "table"];
        assert_eq!(
            odd.map(|sql| names.make(sql, "column")).join(" "),
            "type_column self_column chat_id chat_id2 column2fa a1 a12 column column2 table_column",
        );
    }
}
