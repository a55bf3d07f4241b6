//! How a subgroup holds a cooperative matrix.
//!
//! Lane N of every 16 holds row N of a first factor and column N of a second. Of a sum it holds elements of
//! column N: the groups of 16 lanes take the rows in turn.

pub const SIDE: u32 = 16;

/// Bits of the immediate of [`Op::MatrixProduct`](crate::Op::MatrixProduct). The first two are by factor.
pub const SIGNED: [u32; 2] = [1, 2];
pub const SATURATES: u32 = 4;
