//! What every back end's instruction selection asks of the scalar phase.

pub mod images;
pub mod places;
pub mod ports;
pub mod subgroups;
pub mod tables;
pub mod walk;

pub type Selected<T = ()> = Result<T, shoal_components::Failure>;
