//! Numbers as spreadsheets write them.

/// Which mark starts the fraction. The other one, a space or an apostrophe may group the digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    DecimalPoint,
    DecimalComma,
}

impl Notation {
    pub const ALL: [Self; 2] = [Self::DecimalPoint, Self::DecimalComma];

    pub fn parse(self, text: &str) -> Option<f64> {
        if let Ok(whole) = text.parse::<u64>() {
            return Some(whole as f64);
        }
        let (decimal, grouping) = if self == Self::DecimalPoint { ('.', ',') } else { (',', '.') };
        let (whole, fraction) = text.split_once(decimal).unwrap_or((text, ""));
        let groups: Vec<_> = whole.split([grouping, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
        let first = groups[0].trim_start_matches(['-', '+']);
        let is_grouped_well = (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && groups[1..].iter().all(|group| group.len() == 3);
        if groups.len() > 1 && !is_grouped_well {
            return None;
        }
        let plain =
            if fraction.is_empty() { groups.concat() } else { format!("{}.{fraction}", groups.concat()) };
        plain.parse().ok().filter(|number: &f64| number.is_finite())
    }

    pub fn parse_count(self, text: &str) -> Option<f64> {
        self.parse(text).filter(|number| number.fract() == 0.0 && *number >= 0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_notation_reads_only_what_it_could_have_written() {
        for (text, expected) in [
            ("1234", [Some(1234.0), Some(1234.0)]),
            ("1,234", [Some(1234.0), Some(1.234)]),
            ("1.234.567,50", [None, Some(1_234_567.5)]),
            ("1\u{a0}234", [Some(1234.0), Some(1234.0)]),
            ("12,00", [None, Some(12.0)]),
            ("0.125", [Some(0.125), None]),
            ("-1.5E+03", [Some(-1500.0), None]),
            ("inf", [None, None]),
            ("", [None, None]),
        ] {
            assert_eq!(Notation::ALL.map(|notation| notation.parse(text)), expected, "{text}");
        }
    }
}
