//! A store's file: its schema, the checks that come before any write, and its upkeep.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use rusqlite::{Connection, ErrorCode, OpenFlags, Row, TransactionBehavior, params};

use crate::error::{Error, IoContext, Result};
use crate::store::digest::Digest;

/// "Shoa", in SQLite's header.
const APPLICATION_ID: u32 = 0x5368_6f61;
pub const VERSION: u32 = 1;

/// `slot` is the key's first 8 bytes, which keeps the index small enough to stay in memory.
const SCHEMA: &str = "CREATE TABLE results (
    slot INTEGER NOT NULL UNIQUE,
    key BLOB NOT NULL,
    build INTEGER NOT NULL,
    used_day INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    record BLOB NOT NULL
) STRICT";

/// A store up to this size is checked whole when opened. A larger one is checked as it is read.
const CHECKED_WHOLE_BYTES: u64 = 32 << 20;

/// How long to wait for another process's write.
const PATIENCE: Duration = Duration::from_secs(600);

pub struct Database {
    path: PathBuf,
    pub(super) connection: Connection,
}

#[derive(Debug, Default)]
pub struct Totals {
    pub results: i64,
    pub results_of_build: i64,
    pub builds: i64,
}

/// What to do if there is no store yet.
#[derive(Clone, Copy, PartialEq)]
pub enum Missing {
    Create,
    /// An empty file reads as an empty store, and stays as it is.
    Refuse,
}

impl Database {
    /// Refuses, untouched, a file that is not a sound store of this version.
    pub fn open(path: &Path, missing: Missing) -> Result<Self> {
        let size = check_file_header(path, missing)?;
        let mut database = if size == 0 && missing == Missing::Refuse {
            let connection = Connection::open_in_memory().map_err(|error| explain(path, error))?;
            Self { path: path.to_owned(), connection }
        } else {
            Self::connect(path, OpenFlags::SQLITE_OPEN_CREATE)?
        };
        if size > 0 && size <= CHECKED_WHOLE_BYTES && !database.is_blank()? {
            database.check()?;
        }
        database.prepare()?;
        Ok(database)
    }

    /// A further connection to a store that `open` has accepted.
    pub(super) fn connect(path: &Path, flags: OpenFlags) -> Result<Self> {
        // As an absolute path, a name such as `:memory:` or `file:x` is a file like any other.
        let absolute = std::path::absolute(path).doing("open", path)?;
        let flags = flags | OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection =
            Connection::open_with_flags(absolute, flags).map_err(|error| explain(path, error))?;
        connection.busy_timeout(PATIENCE).map_err(|error| explain(path, error))?;
        Ok(Self { path: path.to_owned(), connection })
    }

    /// Runs statements, and words their errors for the user.
    pub(super) fn with<T>(&self, statements: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        statements(&self.connection).map_err(|error| explain(&self.path, error))
    }

    pub(super) fn write<T>(
        &mut self,
        statements: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let run = || {
            let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let result = statements(&transaction)?;
            transaction.commit().map(|()| result)
        };
        run().map_err(|error| explain(&self.path, error))
    }

    fn is_blank(&self) -> Result<bool> {
        self.with(is_blank)
    }

    fn prepare(&mut self) -> Result<()> {
        // The header is written before the log is switched on, so that it is in the file itself.
        if self.is_blank()? {
            let create = format!(
                "PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION}; {SCHEMA}"
            );
            self.write(
                |connection| if is_blank(connection)? { connection.execute_batch(&create) } else { Ok(()) },
            )?;
        }
        let version =
            self.with(|connection| connection.pragma_query_value(None, "user_version", |row| row.get(0)))?;
        check_version(&self.path, version)?;
        self.with(|connection| {
            connection.prepare_cached(INSERT)?;
            switch_to_log(connection)?;
            connection.execute_batch(
                "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 16384; PRAGMA cache_size = -32768",
            )
        })
    }

    /// Reads every page and every result.
    pub fn check(&self) -> Result<()> {
        let verdict: String =
            self.with(|connection| connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0)))?;
        if verdict != "ok" {
            return Err(damaged(&self.path, verdict.replace('\n', " ")));
        }
        self.each_result(|_| Ok(()))
    }

    fn each_result(&self, mut visit: impl FnMut(StoredResult) -> Result<()>) -> Result<()> {
        let explained = |error| explain(&self.path, error);
        let mut statement = self.connection.prepare(SELECT_ALL).map_err(explained)?;
        let mut rows = statement.query([]).map_err(explained)?;
        while let Some(row) = rows.next().map_err(explained)? {
            visit(self.checked(row)?)?;
        }
        Ok(())
    }

    pub(super) fn find<T>(
        &self,
        key: Digest,
        visit: impl FnOnce(StoredResult) -> Option<T>,
    ) -> Result<Option<T>> {
        let explained = |error| explain(&self.path, error);
        let mut statement = self.connection.prepare_cached(SELECT_ONE).map_err(explained)?;
        let mut rows = statement.query([slot(key)]).map_err(explained)?;
        let Some(row) = rows.next().map_err(explained)? else { return Ok(None) };
        let result = self.checked(row)?;
        if result.key != key {
            return Ok(None);
        }
        visit(result).map(Some).ok_or_else(|| damaged(&self.path, "a result is malformed"))
    }

    fn checked<'a>(&self, row: &'a Row) -> Result<StoredResult<'a>> {
        let read = || -> rusqlite::Result<_> {
            let (key, record) = (Digest(row.get(0)?), row.get_ref(4)?.as_blob()?);
            Ok((
                StoredResult { key, build: row.get(1)?, used_day: row.get(2)?, record },
                row.get::<_, u32>(3)?,
            ))
        };
        match read() {
            Ok((result, checksum)) if checksum == result.checksum() => Ok(result),
            _ => Err(damaged(&self.path, "a result does not match its checksum")),
        }
    }

    pub fn totals(&self, build: i64) -> Result<Totals> {
        let query = "SELECT count(*), count(*) FILTER (WHERE build = ?1), count(DISTINCT build) FROM results";
        let totals = |row: &Row| {
            Ok(Totals { results: row.get(0)?, results_of_build: row.get(1)?, builds: row.get(2)? })
        };
        self.with(|connection| connection.query_row(query, [build], totals))
    }

    /// Removes the results of other builds than `build`, if given, and those last used before `first_day`.
    pub fn prune(&mut self, build: Option<i64>, first_day: i64) -> Result<usize> {
        let delete = "DELETE FROM results WHERE build != coalesce(?1, build) OR used_day < ?2";
        let removed = self.write(|connection| connection.execute(delete, params![build, first_day]))?;
        self.with(|connection| connection.execute_batch("VACUUM"))?;
        Ok(removed)
    }

    /// Adds all of `other`'s results, or none.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        self.with(|connection| connection.execute_batch("BEGIN IMMEDIATE"))?;
        let copied = other.each_result(|result| self.with(|connection| result.insert(connection)));
        let ended = self
            .with(|connection| connection.execute_batch(if copied.is_ok() { "COMMIT" } else { "ROLLBACK" }));
        copied.and(ended)
    }
}

const SELECT_ALL: &str = "SELECT key, build, used_day, checksum, record FROM results";
const SELECT_ONE: &str = "SELECT key, build, used_day, checksum, record FROM results WHERE slot = ?1";
const INSERT: &str =
    "INSERT INTO results (slot, key, build, used_day, checksum, record) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
    ON CONFLICT (slot) DO UPDATE SET used_day = excluded.used_day WHERE used_day < excluded.used_day";

pub(super) struct StoredResult<'a> {
    pub key: Digest,
    pub build: i64,
    pub used_day: i64,
    pub record: &'a [u8],
}

impl StoredResult<'_> {
    fn checksum(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(&self.key.0);
        hasher.update(self.record);
        hasher.finalize()
    }

    /// Of a result that is there already, only the day of use changes.
    pub fn insert(&self, connection: &Connection) -> rusqlite::Result<()> {
        let values =
            params![slot(self.key), self.key.0, self.build, self.used_day, self.checksum(), self.record];
        connection.prepare_cached(INSERT)?.execute(values).map(drop)
    }
}

fn slot(key: Digest) -> i64 {
    key.prefix().cast_signed()
}

/// Days since 1970.
pub fn today() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs() / 86_400).cast_signed()
}

fn is_blank(connection: &Connection) -> rusqlite::Result<bool> {
    connection.query_row("SELECT count(*) = 0 FROM sqlite_schema", [], |row| row.get(0))
}

/// SQLite does not wait when two processes make this switch at once.
fn switch_to_log(connection: &Connection) -> rusqlite::Result<()> {
    let start = Instant::now();
    loop {
        match connection.pragma_update(None, "journal_mode", "WAL") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && start.elapsed() < PATIENCE =>
            {
                std::thread::sleep(Duration::from_millis(2));
            }
            result => return result,
        }
    }
}

/// Looks at the file without SQLite, which may write to a database merely to open it. Returns its size.
fn check_file_header(path: &Path, missing: Missing) -> Result<u64> {
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound && missing == Missing::Create => {
            return path.parent().map_or(Ok(()), std::fs::create_dir_all).doing("create", path).map(|()| 0);
        }
        result => result.doing("open", path)?,
    };
    let size = file.metadata().doing("open", path)?.len();
    let mut header = Vec::new();
    file.take(100).read_to_end(&mut header).doing("read", path)?;
    if header.is_empty() {
        return Ok(0);
    }
    let number = |offset: usize| header.get(offset..)?.first_chunk().map(|&bytes| u32::from_be_bytes(bytes));
    if !header.starts_with(b"SQLite format 3\0") || number(68) != Some(APPLICATION_ID) {
        return Err(Error::file(path, "this is not a Shoal store; it was left as it is"));
    }
    check_version(path, number(60).unwrap_or_default()).map(|()| size)
}

fn check_version(path: &Path, version: u32) -> Result<()> {
    match version {
        VERSION => Ok(()),
        0 => Err(damaged(path, "it has no version")),
        newer => Err(Error::file(
            path,
            format!(
                "the store has the newer version {newer}, and this Shoal knows {VERSION}; it was left as it is"
            ),
        )),
    }
}

fn damaged(path: &Path, detail: impl std::fmt::Display) -> Error {
    Error::file(path, format!("the store is damaged ({detail}); remove it or name another"))
}

fn explain(path: &Path, error: rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        // `Unknown` is SQLite's plain error, which these fixed statements give only on another schema.
        None | Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown) => {
            damaged(path, error)
        }
        _ => Error::file(path, format!("cannot use the store: {error}")),
    }
}
