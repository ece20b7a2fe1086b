//! Shows where two long values differ.

use similar::{ChangeTag, TextDiff};

use super::calls::brief;

const MOST_LINES: usize = 30;
const LINE_BYTES: usize = 160;

/// The lines that only `expected` has, after `-`, and those that only `actual` has, after `+`. The
/// lines that they are nested in stay, since those name the record and the field.
pub(super) fn marked(expected: &str, actual: &str) -> Vec<String> {
    let depth = |line: &str| line.len() - line.trim_start().len();
    let (mut lines, mut around) = (Vec::new(), Vec::<(&str, bool)>::new());
    let diff = TextDiff::from_lines(expected, actual);
    for change in diff.iter_all_changes() {
        let line = change.value().trim_end();
        around.retain(|(outer, _)| depth(outer) < depth(line));
        let sign = match change.tag() {
            ChangeTag::Equal => {
                around.push((line, false));
                continue;
            }
            ChangeTag::Delete => '-',
            ChangeTag::Insert => '+',
        };
        for (outer, is_shown) in &mut around {
            if !std::mem::replace(is_shown, true) {
                lines.push(format!("  {outer}"));
            }
        }
        lines.push(brief(&format_args!("{sign} {line}"), LINE_BYTES));
    }
    if lines.len() > MOST_LINES {
        let left_out = lines.split_off(MOST_LINES).len();
        lines.push(format!("  and {left_out} more lines"));
    }
    lines
}
