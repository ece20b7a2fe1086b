use serde_json::{Value, json};

use super::{CaseReport, Report, Status};

impl Report {
    /// The report as JSON: the counts `passed`, `failed` and `skipped`, and `cases`.
    ///
    /// Each case has `name`, `store`, `law`, `status`, `seed` and `seconds`. A skipped one also
    /// has `reason`, and a failed one `failure`, with the fields of a [`Failure`](super::Failure).
    pub fn to_json(&self) -> String {
        let report = json!({
            "passed": self.passed(),
            "failed": self.failed(),
            "skipped": self.skipped(),
            "cases": Vec::from_iter(self.cases.iter().map(case)),
        });
        format!("{report:#}\n")
    }
}

fn case(CaseReport { id, status, seed, duration }: &CaseReport) -> Value {
    let mut case = json!({
        "name": id.name,
        "store": id.store,
        "law": id.law,
        "status": status.as_str(),
        "seed": seed,
        "seconds": duration.as_secs_f64(),
    });
    match status {
        Status::Passed => {}
        Status::Skipped(reason) => case["reason"] = json!(reason),
        Status::Failed(failure) => case["failure"] = json!(failure),
    }
    case
}
