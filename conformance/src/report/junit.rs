use std::borrow::Cow;

use quick_xml::escape::escape;

use super::{CaseReport, Report, Status, printable};

impl Report {
    /// The report as JUnit XML. A case's class is its store and law, such as `runtime.queue.dedup`.
    pub fn to_junit(&self) -> String {
        let (tests, failures, skipped) = (self.cases.len(), self.failed(), self.skipped());
        let counts = format!(r#"tests="{tests}" failures="{failures}" errors="0""#);
        let cases: String = self.cases.iter().map(case).collect();
        format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites {counts}>
  <testsuite name="storewright-conformance" {counts} skipped="{skipped}">
{cases}  </testsuite>
</testsuites>
"#
        )
    }
}

fn case(case: &CaseReport) -> String {
    let CaseReport { id, status, duration, .. } = case;
    let body = match status {
        Status::Passed => String::new(),
        Status::Skipped(reason) => format!(r#"<skipped message="{}"/>"#, xml(reason)),
        Status::Failed(failure) => {
            let (claim, text) = (xml(&failure.claim), case.to_string());
            let lines: Vec<_> = text.lines().map(xml).collect();
            format!(r#"<failure message="{claim}">{}</failure>"#, lines.join("\n"))
        }
    };
    let (class, seconds) = (format_args!("{}.{}", id.store, id.law), duration.as_secs_f64());
    let attributes = format!(r#"name="{}" classname="{class}" time="{seconds:.3}""#, id.name);
    format!("    <testcase {attributes}>{body}</testcase>\n")
}

fn xml(line: &str) -> Cow<'static, str> {
    escape(printable(line))
}
