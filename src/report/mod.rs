//! `shoal report`: what one statistics file says, or what changed between two.

pub mod comparison;
pub mod document;
pub mod gate;
pub mod html;
pub mod layout;
pub mod metric;
mod numbers;
pub mod pairing;
mod reader;
pub mod summary;
pub mod table;
