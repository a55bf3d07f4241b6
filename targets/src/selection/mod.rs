//! What every back end's instruction selection asks of the scalar phase.

pub mod images;
pub mod places;
