//! Results kept between runs, in SQLite. Each thread reads through its own connection; writes are
//! gathered and committed a few times a second by whichever thread finds them due.

mod database;
pub mod digest;
mod record;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rusqlite::OpenFlags;
use shoal_components::job::Outcome;

use self::database::StoredResult;
pub use self::database::{Database, Missing, VERSION, today};
use self::digest::Digest;
use crate::error::{IoContext, Result};
use crate::output::statistics::Status;

/// The most work that a killed run loses.
const COMMIT_INTERVAL: Duration = Duration::from_millis(500);
const COMMIT_BYTES: usize = 16 << 20;

pub struct Store {
    path: PathBuf,
    build: Digest,
    today: i64,
    pending: Mutex<Pending>,
    writer: Mutex<Database>,
}

struct Pending {
    records: Vec<(Digest, Vec<u8>)>,
    bytes: usize,
    since: Instant,
}

impl Default for Pending {
    fn default() -> Self {
        Self { records: Vec::new(), bytes: 0, since: Instant::now() }
    }
}

/// The digest of the running program: any change to the compiler changes it.
pub fn this_build() -> Result<Digest> {
    let program = std::env::current_exe().doing("find", Path::new("the running program"))?;
    let mut hasher = blake3::Hasher::new();
    File::open(&program).and_then(|file| hasher.update_reader(file).map(drop)).doing("read", &program)?;
    Ok(Digest(hasher.finalize().into()))
}

/// How a result names the build that made it.
pub fn build_number(build: Digest) -> i64 {
    build.prefix().cast_signed()
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let writer = Mutex::new(Database::open(path, Missing::Create)?);
        Ok(Self {
            path: path.to_owned(),
            build: this_build()?,
            today: today(),
            pending: Mutex::default(),
            writer,
        })
    }

    pub fn build(&self) -> Digest {
        self.build
    }

    pub fn reader(&self) -> Result<StoreReader<'_>> {
        Ok(StoreReader { store: self, database: Database::connect(&self.path, OpenFlags::empty())? })
    }

    /// An internal error is not kept, since it may not come again, nor are dumps.
    pub fn save(&self, key: Digest, outcome: &Outcome) -> Result<()> {
        if Status::of(outcome) != Status::InternalError && outcome.product.dumps.is_empty() {
            self.queue(key, record::encode(outcome));
        }
        self.commit_if(Pending::is_due)
    }

    fn queue(&self, key: Digest, record: Vec<u8>) {
        let mut pending = self.pending.lock().unwrap_or_else(PoisonError::into_inner);
        pending.bytes += record.len();
        pending.records.push((key, record));
    }

    pub fn flush(&self) -> Result<()> {
        self.commit_if(|_| true)
    }

    fn commit_if(&self, is_due: fn(&Pending) -> bool) -> Result<()> {
        let mut pending = self.pending.lock().unwrap_or_else(PoisonError::into_inner);
        if pending.records.is_empty() || !is_due(&pending) {
            return Ok(());
        }
        let records = std::mem::take(&mut *pending).records;
        drop(pending);
        let (build, used_day) = (build_number(self.build), self.today);
        self.writer.lock().unwrap_or_else(PoisonError::into_inner).write(|connection| {
            records.iter().try_for_each(|&(key, ref record)| {
                StoredResult { key, build, used_day, record }.insert(connection)
            })
        })
    }
}

impl Pending {
    fn is_due(&self) -> bool {
        self.bytes >= COMMIT_BYTES || self.since.elapsed() >= COMMIT_INTERVAL
    }
}

pub struct StoreReader<'a> {
    store: &'a Store,
    database: Database,
}

impl StoreReader<'_> {
    /// Lookups share one read transaction, and so its locking, until `release`.
    pub fn find(&mut self, key: Digest) -> Result<Option<Outcome>> {
        if self.database.connection.is_autocommit() {
            self.database.with(|connection| connection.prepare_cached("BEGIN")?.execute([]))?;
        }
        self.database.find(key, |result| {
            if result.used_day < self.store.today {
                self.store.queue(key, result.record.to_vec());
            }
            record::decode(result.record)
        })
    }

    /// SQLite cannot start its log afresh while a read transaction is open.
    pub fn release(&mut self) -> Result<()> {
        if !self.database.connection.is_autocommit() {
            self.database.with(|connection| connection.prepare_cached("COMMIT")?.execute([]))?;
        }
        self.store.commit_if(Pending::is_due)
    }
}
