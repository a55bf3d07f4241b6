//! An outcome as bytes: a line of JSON, then the code. Only the build that wrote a record ever reads it.

use shoal_components::job::{Outcome, Product, Statistics};
use shoal_components::timing::Limit;
use shoal_components::{Failure, Stage};

use crate::api::metrics::{self, METRICS};
use crate::output::statistics::Status;

/// A failure's status, cause and place.
type StoredFailure = (String, String, Option<String>);
/// The numbers, and what limits the waves.
type StoredStatistics = ([u32; METRICS.len()], Option<String>);
/// The stage, the statistics, the warnings, the interface and the failure.
type Header = (String, StoredStatistics, Vec<String>, Option<String>, Option<StoredFailure>);

pub fn encode(outcome: &Outcome) -> Vec<u8> {
    let Product { bytes, interface, statistics, warnings, .. } = &outcome.product;
    let failure = outcome
        .failure
        .as_ref()
        .map(|failure| (Status::of(outcome).name(), failure.cause(), failure.place()));
    let statistics = (metrics::values(*statistics), statistics.limited_by.map(Limit::name));
    let header = (outcome.stage.name(), statistics, warnings, interface, failure);
    let mut record = Vec::with_capacity(bytes.len() + 128);
    serde_json::to_writer(&mut record, &header).expect("strings and numbers serialise");
    record.push(b'\n');
    record.extend_from_slice(bytes);
    record
}

pub fn decode(record: &[u8]) -> Option<Outcome> {
    let header_end = record.iter().position(|&byte| byte == b'\n')?;
    let (stage, (values, limit), warnings, interface, failure): Header =
        serde_json::from_slice(&record[..header_end]).ok()?;
    let failure = match failure {
        Some((status, cause, place)) => {
            let failure = Failure::new(Status::from_name(&status)?.failure_kind()?, cause);
            Some(place.into_iter().fold(failure, Failure::at))
        }
        None => None,
    };
    let (bytes, limited_by) =
        (record[header_end + 1..].to_vec(), limit.as_deref().and_then(Limit::from_name));
    let statistics = Statistics { limited_by, ..metrics::from_values(values) };
    let product = Product { bytes, interface, statistics, warnings, ..Product::default() };
    Some(Outcome { stage: Stage::from_name(&stage)?, product, failure })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outcomes_round_trip() {
        fn property(
            bytes: Vec<u8>,
            interface: Option<String>,
            warnings: Vec<String>,
            failure: Option<(String, Option<String>)>,
            seed: u32,
        ) -> bool {
            let statistics = Statistics {
                limited_by: Limit::ALL.get(seed as usize % 5).copied(),
                ..metrics::from_values(std::array::from_fn(|index| seed.rotate_left(index as u32)))
            };
            let failure = failure
                .map(|(cause, place)| place.into_iter().fold(Failure::unsupported(cause), Failure::at));
            let product = Product { bytes, interface, statistics, warnings, ..Product::default() };
            let outcome = Outcome { stage: Stage::Mesh, product, failure };
            decode(&encode(&outcome)) == Some(outcome)
        }
        quickcheck::quickcheck(property as fn(_, _, _, _, _) -> _);
    }
}
