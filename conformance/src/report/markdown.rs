use std::collections::BTreeMap;

use super::{Report, Status};

impl Report {
    /// The report as Markdown: a table of the laws, then every skip and failure in full.
    pub fn to_markdown(&self) -> String {
        let mut by_law = BTreeMap::<_, [usize; 3]>::new();
        for case in &self.cases {
            let column = match case.status {
                Status::Passed => 0,
                Status::Failed(_) => 1,
                Status::Skipped(_) => 2,
            };
            by_law.entry((case.id.store, case.id.law)).or_default()[column] += 1;
        }
        let mut page = format!("# Storewright conformance\n\n{}.\n\n", self.totals());
        page += "| Store | Law | Passed | Failed | Skipped |\n|---|---|--:|--:|--:|\n";
        for ((store, law), [passed, failed, skipped]) in by_law {
            page += &format!("| {store} | `{law}` | {passed} | {failed} | {skipped} |\n");
        }
        for case in self.cases.iter().filter(|case| case.status != Status::Passed) {
            page += &format!("\n## `{}` {}\n\n", case.id, case.status.as_str());
            // An indented block has no fence that a store's error text could close.
            page.extend(case.to_string().lines().map(|line| format!("    {line}\n")));
        }
        page
    }
}
