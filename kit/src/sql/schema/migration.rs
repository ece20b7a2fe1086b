/// A step of schema change, as statements for any migrator.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Migration {
    /// A name of lower-case letters, digits and underscores, such as `storewright_inbound_v1`.
    pub name: String,
    /// The statements that apply it, in order and without semicolons.
    pub up: Vec<String>,
    /// The statements that undo it. They lose the data in what it added.
    pub down: Vec<String>,
    /// False if each statement must run by itself, outside any transaction.
    pub transactional: bool,
}

impl Migration {
    /// [`up`](Self::up) as the text of an `up.sql`.
    pub fn up_sql(&self) -> String {
        script(&self.up)
    }

    /// [`down`](Self::down) as the text of a `down.sql`.
    pub fn down_sql(&self) -> String {
        // Diesel refuses to revert an empty file.
        if self.down.is_empty() { "SELECT 1;\n".to_owned() } else { script(&self.down) }
    }
}

pub(super) fn script(statements: &[String]) -> String {
    statements.iter().map(|statement| format!("{statement};\n")).collect()
}
