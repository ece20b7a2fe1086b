//! Builds statements from templates. Only the code's own text and quoted names become SQL; every
//! value is bound.

use storewright_roles::TableDef;

use crate::sql::value::Bind;

/// SQL text with values bound at places in it.
#[derive(Clone, Debug, Default)]
pub struct Sql {
    text: String,
    binds: Vec<(usize, Bind)>,
}

/// A piece of a statement.
#[derive(Clone, Copy, Debug)]
pub enum Part<'a> {
    /// SQL text.
    Text(&'a str),
    /// A value to bind here.
    Bind(&'a Bind),
}

/// What can fill a `{hole}` of a template.
pub(crate) trait Fragment {
    fn write(&self, out: &mut Sql);

    /// Fills `{hole.member}`, which compiles only for a table.
    fn write_member(&self, _member: &str, _out: &mut Sql) {}
}

/// The role whose columns a fragment has as members, if it is a table.
pub(crate) trait Members {
    const ROLE: Option<&'static TableDef> = None;
}

/// One named hole of one template.
pub(crate) trait Hole {
    const TEMPLATE: &'static str;
    const NAME: &'static str;
}

/// `sql!("… {name} … {table.column} …", name, table = expression)`, in the manner of `format!`.
///
/// A hole that no argument fills, or a column that its table lacks, fails to compile.
macro_rules! sql {
    ($template:literal $(, $name:ident $(= $value:expr)?)* $(,)?) => {{
        const _: () = $crate::sql::statement::check_holes($template, &[$(stringify!($name)),*]);
        // The binding ends the borrows here, so that a future which holds the result is `Send`.
        let sql = $crate::sql::statement::Sql::fill($template, &[$({
            struct This;
            impl $crate::sql::statement::Hole for This {
                const TEMPLATE: &'static str = $template;
                const NAME: &'static str = stringify!($name);
            }
            $crate::sql::statement::filling::<This, _>
        }(&sql!(@value $name $($value)?))),*]);
        sql
    }};
    (@value $name:ident) => { $name };
    (@value $name:ident $value:expr) => { $value };
}

pub(crate) use sql;

pub(crate) fn filling<H: Hole, F: Fragment + Members>(value: &F) -> (&'static str, &dyn Fragment) {
    const { check_members(H::TEMPLATE, H::NAME, F::ROLE) };
    (H::NAME, value)
}

pub(crate) const fn check_holes(template: &str, names: &[&str]) {
    let mut rest = template.as_bytes();
    while let Some((name, _, after)) = next_hole(rest) {
        let mut at = 0;
        while at < names.len() && !is_same(names[at].as_bytes(), name) {
            at += 1;
        }
        assert!(at < names.len(), "no argument fills a hole of this template");
        rest = after;
    }
}

const fn check_members(template: &str, hole: &str, role: Option<&TableDef>) {
    let mut rest = template.as_bytes();
    while let Some((name, member, after)) = next_hole(rest) {
        if let ([_dot, member @ ..], true) = (member, is_same(name, hole.as_bytes())) {
            let is_known = matches!(role, Some(role) if role.column_in_any_case(member).is_some());
            assert!(is_known, "a template names a column that its table lacks");
        }
        rest = after;
    }
}

/// The name in the first hole of `text`, its `.member` if any, and what follows the hole.
const fn next_hole(text: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    let [_, open @ ..] = split_before(text, b'{').1 else { return None };
    let (hole, after) = split_before(open, b'}');
    let (name, member) = split_before(hole, b'.');
    Some((name, member, after))
}

const fn split_before(text: &[u8], sign: u8) -> (&[u8], &[u8]) {
    let mut at = 0;
    while at < text.len() && text[at] != sign {
        at += 1;
    }
    text.split_at(at)
}

const fn is_same(one: &[u8], other: &[u8]) -> bool {
    match (one, other) {
        ([first, rest @ ..], [same, others @ ..]) => *first == *same && is_same(rest, others),
        _ => one.is_empty() && other.is_empty(),
    }
}

impl Sql {
    /// The text and the values, in order.
    pub fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        let starts = std::iter::once(0).chain(self.binds.iter().map(|(at, _)| *at));
        let last = self.binds.last().map_or(0, |(at, _)| *at);
        starts
            .zip(&self.binds)
            .flat_map(|(from, (to, bind))| [Part::Text(&self.text[from..*to]), Part::Bind(bind)])
            .chain([Part::Text(&self.text[last..])])
    }

    /// Text that the code wrote, or names that a dialect quoted.
    pub(crate) fn raw(text: impl Into<String>) -> Self {
        Self { text: text.into(), binds: Vec::new() }
    }

    /// A statement that is one value, or one whole query of an ORM's.
    pub fn bind(bind: Bind) -> Self {
        Self { text: String::new(), binds: vec![(0, bind)] }
    }

    pub(crate) fn text_value(text: &str) -> Self {
        Self::bind(Bind::Text(Some(text.into())))
    }

    pub(crate) fn fill(template: &'static str, holes: &[(&str, &dyn Fragment)]) -> Self {
        let mut out = Self::raw(String::with_capacity(template.len() * 2));
        let mut rest = template;
        while let Some((text, (hole, after))) =
            rest.split_once('{').and_then(|(text, open)| Some((text, open.split_once('}')?)))
        {
            out.text.push_str(text);
            let (name, member) = hole.split_once('.').unwrap_or((hole, ""));
            match holes.iter().find(|(known, _)| *known == name) {
                Some((_, fragment)) if member.is_empty() => fragment.write(&mut out),
                Some((_, fragment)) => fragment.write_member(member, &mut out),
                None => {}
            }
            rest = after;
        }
        out.text.push_str(rest);
        out
    }

    pub(crate) fn join<F: Fragment>(between: &str, parts: impl IntoIterator<Item = F>) -> Self {
        let mut out = Self::default();
        for (index, part) in parts.into_iter().enumerate() {
            out.text.push_str(if index == 0 { "" } else { between });
            part.write(&mut out);
        }
        out
    }

    /// Whether it differs from `other` only in its values.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.text == other.text
            && self.binds.iter().map(|it| it.0).eq(other.binds.iter().map(|it| it.0))
    }

    pub(crate) fn value(&self, index: usize) -> Option<&Bind> {
        self.binds.get(index).map(|(_, bind)| bind)
    }

    /// Whether it has the condition `column = …`.
    pub(crate) fn equates(&self, column: &Self) -> bool {
        self.text.contains(&format!("{} = ", column.text))
    }

    /// Puts `open` and `close` around the bound value that it first equates `column` with.
    pub(crate) fn wrap_equated(&mut self, column: &Self, (open, close): (&str, &str)) {
        let before = format!("{} = ", column.text);
        let Some(first) = self.binds.iter().position(|(at, _)| self.text[..*at].ends_with(&before))
        else {
            return;
        };
        self.text.insert_str(self.binds[first].0, &format!("{open}{close}"));
        self.binds[first].0 += open.len();
        self.binds[first + 1..].iter_mut().for_each(|(at, _)| *at += open.len() + close.len());
    }

    pub(crate) fn push_raw(&mut self, text: &str) {
        self.text.push_str(text);
    }

    /// Both conditions. Each must stand on its own, with any `OR` in parentheses.
    pub(crate) fn and(mut self, other: impl Fragment) -> Self {
        self.text.push_str(" AND ");
        other.write(&mut self);
        self
    }

    pub(crate) fn truth(holds: bool) -> Self {
        Self::raw(if holds { "1 = 1" } else { "1 = 0" })
    }
}

impl Members for Sql {}
impl Members for &str {}
impl Members for i64 {}
impl Members for usize {}

impl<F: Members> Members for &F {
    const ROLE: Option<&'static TableDef> = F::ROLE;
}

impl Fragment for Sql {
    fn write(&self, out: &mut Sql) {
        let start = out.text.len();
        out.binds.extend(self.binds.iter().map(|(at, bind)| (start + at, bind.clone())));
        out.text.push_str(&self.text);
    }
}

impl Fragment for &'static str {
    fn write(&self, out: &mut Sql) {
        out.text.push_str(self);
    }
}

impl Fragment for i64 {
    fn write(&self, out: &mut Sql) {
        out.binds.push((out.text.len(), Bind::Int(Some(*self))));
    }
}

impl Fragment for usize {
    fn write(&self, out: &mut Sql) {
        i64::try_from(*self).unwrap_or(i64::MAX).write(out);
    }
}

impl<F: Fragment> Fragment for &F {
    fn write(&self, out: &mut Sql) {
        F::write(self, out);
    }

    fn write_member(&self, member: &str, out: &mut Sql) {
        F::write_member(self, member, out);
    }
}

/// `values`, with the last repeated up to a power of four. Drivers keep a prepared statement for
/// every length of list that they see.
pub(crate) fn padded<T>(values: &[T]) -> impl Iterator<Item = &T> {
    let mut length = 1;
    while length < values.len() {
        length *= 4;
    }
    values.iter().chain(values.last().into_iter().cycle()).take(length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filled_hole_is_never_read_as_a_template() {
        let name = Sql::raw("\"{limit}\"");
        let query = sql!("SELECT {name} LIMIT {limit};", name, limit = 7_i64);
        let shown = query.parts().map(|part| match part {
            Part::Text(text) => text.to_owned(),
            Part::Bind(bind) => format!("{bind:?}"),
        });
        assert_eq!(shown.collect::<String>(), "SELECT \"{limit}\" LIMIT Int(Some(7));");
    }
}
