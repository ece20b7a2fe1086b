use std::fmt;

use serde::Serialize;

#[derive(Default, Serialize)]
pub struct Report {
    measures: Vec<Measure>,
}

/// A measure with no target has `null` for both `target` and `met`.
#[derive(Serialize)]
struct Measure {
    name: String,
    value: f64,
    target: Option<String>,
    met: Option<bool>,
}

impl Report {
    pub fn note(&mut self, name: impl Into<String>, value: f64) {
        self.add(name.into(), value, None);
    }

    pub fn at_least(&mut self, name: impl Into<String>, value: f64, target: f64) {
        self.add(name.into(), value, Some((format!(">= {target}"), value >= target)));
    }

    pub fn at_most(&mut self, name: impl Into<String>, value: f64, target: f64) {
        self.add(name.into(), value, Some((format!("<= {target}"), value <= target)));
    }

    fn add(&mut self, name: String, value: f64, target: Option<(String, bool)>) {
        let (target, met) = target.unzip();
        let measure = Measure { name, value, target, met };
        eprintln!("{measure}");
        self.measures.push(measure);
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.measures.iter().try_for_each(|measure| writeln!(f, "{measure}"))
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:<72} {:>10.2}", self.name, self.value)?;
        match (&self.target, self.met) {
            (Some(target), Some(met)) => {
                write!(f, "  {target:<8} {}", if met { "met" } else { "MISSED" })
            }
            _ => Ok(()),
        }
    }
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    match values.len() {
        0 => f64::NAN,
        count => (values[(count - 1) / 2] + values[count / 2]) / 2.0,
    }
}

/// The median of the ratios of runs that were made side by side.
pub fn paired(ours: &[f64], theirs: &[f64]) -> f64 {
    median(ours.iter().zip(theirs).map(|(ours, theirs)| ours / theirs))
}
