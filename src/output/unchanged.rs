//! An output whose bytes would not change keeps its time, so that what depends on it is not built again.

use std::fs::{File, Metadata};
use std::io::{self, BufRead, Read};
use std::path::Path;
use std::time::SystemTime;

use super::identity::Stamp;

/// The time of what an output is made from. A build tool takes an older output for stale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Due {
    Never,
    Since(SystemTime),
    Always,
}

impl Due {
    pub fn of(stamp: Option<Stamp>) -> Self {
        stamp.and_then(|stamp| stamp.modified).map_or(Self::Always, Self::Since)
    }
}

/// Whether the file at `path` has this content and will do. If it is stale it gets the time of a new one.
pub fn keep_if_equal(path: &Path, earlier: &Metadata, size: u64, content: impl BufRead, due: Due) -> bool {
    let keep = || {
        let is_equal = have_same_bytes(content, File::open(path)?)?;
        if is_equal && Due::Since(earlier.modified()?) < due {
            File::options().write(true).open(path)?.set_modified(SystemTime::now())?;
        }
        io::Result::Ok(is_equal)
    };
    earlier.len() == size && keep().unwrap_or(false)
}

/// Of two streams of the same length.
fn have_same_bytes(mut new: impl BufRead, mut old: impl Read) -> io::Result<bool> {
    let mut earlier = Vec::new();
    loop {
        let piece = new.fill_buf()?;
        earlier.resize(piece.len(), 0);
        old.read_exact(&mut earlier)?;
        if piece.is_empty() || piece != earlier {
            return Ok(piece.is_empty());
        }
        new.consume(earlier.len());
    }
}
