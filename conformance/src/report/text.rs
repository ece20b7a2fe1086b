use std::fmt;

use super::{CaseReport, Report, Status, printable};

/// Every skip and failure in full, and then the totals.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for case in self.cases.iter().filter(|case| case.status != Status::Passed) {
            writeln!(f, "{case}")?;
        }
        f.write_str(&self.totals())
    }
}

/// One line, unless the case failed.
impl fmt::Display for CaseReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, status, .. } = self;
        write!(f, "{} {id}", status.as_str())?;
        let failure = match status {
            Status::Passed => return Ok(()),
            Status::Skipped(reason) => return write!(f, ": {reason}"),
            Status::Failed(failure) => failure,
        };
        writeln!(f, "\n       law: {}: {}", id.law, id.law.sentence())?;
        writeln!(f, "     check: {} ({})", printable(&failure.claim), failure.location)?;
        if failure.difference.is_empty() {
            writeln!(f, "  expected: {}", printable(&failure.expected))?;
            writeln!(f, "    actual: {}", printable(&failure.actual))?;
        } else {
            writeln!(f, "    values: - expected, + actual")?;
            failure
                .difference
                .iter()
                .try_for_each(|line| writeln!(f, "       {}", printable(line)))?;
        }
        writeln!(f, "     rerun: {}", printable(&failure.rerun))?;
        writeln!(f, "     calls:{}", if failure.calls.is_empty() { " none" } else { "" })?;
        failure.calls.iter().try_for_each(|call| writeln!(f, "       {}", printable(call)))
    }
}

impl Report {
    pub(super) fn totals(&self) -> String {
        format!("{} passed, {} failed, {} skipped", self.passed(), self.failed(), self.skipped())
    }
}
