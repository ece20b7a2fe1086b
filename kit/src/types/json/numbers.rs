//! Finds the numbers that have more digits than a `serde_json::Value` holds.

/// A float keeps any number of up to this many digits.
const SAFE_DIGITS: usize = 15;

/// The significant digits of each number in the valid JSON `text` that parsing would round.
pub(super) fn rounded_by_parsing(text: &str) -> Vec<String> {
    let is_rounded = |literal: &&str| {
        literal.len() > SAFE_DIGITS
            && literal.parse::<i64>().is_err()
            && literal.parse::<u64>().is_err()
            && literal.parse().is_ok_and(|float: f64| {
                // Two algorithms for the shortest form can differ in the last digit.
                let forms = [serde_json::Value::from(float).to_string(), format!("{float:e}")];
                forms.iter().all(|form| digits(form) != digits(literal))
            })
    };
    literals(text).filter(is_rounded).map(digits).collect()
}

/// Whether the valid JSON `text` has a float that may once have been a whole number of 65 to
/// 128 bits.
pub(super) fn may_be_rounded(text: &str) -> bool {
    literals(text).filter(|literal| literal.contains(['.', 'e', 'E'])).any(|literal| {
        let wide = [u64::MAX as f64..=u128::MAX as f64, i128::MIN as f64..=i64::MIN as f64];
        literal.parse().is_ok_and(|float: f64| wide.iter().any(|range| range.contains(&float)))
    })
}

/// The numbers in `text`, as they are written.
fn literals(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        loop {
            text = text.get(text.find(|c| matches!(c, '"' | '-' | '0'..='9'))?..)?;
            let Some(mut string) = text.strip_prefix('"') else {
                let end = text.find(|c| !matches!(c, '0'..='9' | '-' | '+' | '.' | 'e' | 'E'));
                let literal;
                (literal, text) = text.split_at_checked(end.unwrap_or(text.len()))?;
                return Some(literal);
            };
            loop {
                string = string.get(string.find(['"', '\\'])?..)?;
                match string.strip_prefix('"') {
                    Some(after) => break text = after,
                    None => string = string.get(2..)?,
                }
            }
        }
    })
}

fn digits(literal: &str) -> String {
    let mantissa = literal.split(['e', 'E']).next().unwrap_or_default();
    let all: String = mantissa.chars().filter(char::is_ascii_digit).collect();
    all.trim_matches('0').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_numbers_outside_strings_count() {
        let text = r#"{"1\"2\\":[-3.5e+7,true,"20000000000000000001"],"é":20000000000000000001}"#;
        assert_eq!(Vec::from_iter(literals(text)), ["-3.5e+7", "20000000000000000001"]);
        assert_eq!(rounded_by_parsing(text), ["20000000000000000001"]);
    }

    #[test]
    fn no_float_is_rounded_by_its_own_text() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let text = serde_json::Value::from(f64::from_bits(random.u64(..))).to_string();
            assert!(rounded_by_parsing(&text).is_empty(), "{text}");
        }
    }
}
