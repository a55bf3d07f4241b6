//! `shoal store` and `shoal stats`: what is done with the files that runs leave behind.

use std::path::{Path, PathBuf};

use ahash::AHashMap;
use clap::Subcommand;
use csv::ByteRecord;

use super::Verdict;
use crate::error::{Error, Result};
use crate::output::statistics::csv_line;
use crate::output::{Claims, INPUT, Identity, OutputFile, Text, console};
use crate::store::{self, Database, Missing};

#[derive(Subcommand, Debug)]
pub enum StoreCommand {
    /// Check every result, and print how many there are
    Info { store: PathBuf },
    /// Remove the results of other builds of Shoal, and shrink the file
    Prune {
        store: PathBuf,
        /// Also remove results that no run has used for this many days
        #[arg(long, value_name = "DAYS")]
        unused_for: Option<u32>,
        /// Keep the results of other builds
        #[arg(long)]
        keep_other_builds: bool,
    },
    /// Add the results of other stores to one
    Merge {
        #[arg(value_name = "STORE", required = true)]
        inputs: Vec<PathBuf>,
        /// The store to add to, which is made if it is missing
        #[arg(short, long, value_name = "STORE")]
        output: PathBuf,
    },
}

#[derive(Subcommand, Debug)]
pub enum StatsCommand {
    /// Join the statistics of shards, sorted by name
    Merge {
        #[arg(value_name = "STATS.csv", required = true)]
        inputs: Vec<PathBuf>,
        /// The file to write
        #[arg(short, long, value_name = "FILE.csv", default_value = "-")]
        output: PathBuf,
    },
}

pub fn run_store(command: &StoreCommand) -> Result<Verdict> {
    let build = store::build_number(store::this_build()?);
    let mut claims = Claims::new();
    match command {
        StoreCommand::Info { store } => {
            claims.read_store(store)?;
            let database = Database::open(store, Missing::Refuse)?;
            database.check()?;
            let totals = database.totals(build)?;
            console::print(format_args!(
                "version: {}\nresults: {}\nresults of this build: {}\nbuilds: {}\n",
                store::VERSION,
                totals.results,
                totals.results_of_build,
                totals.builds
            ))?;
        }
        StoreCommand::Prune { store, unused_for, keep_other_builds } => {
            claims.write_store("the store", Some(store))?;
            let mut database = Database::open(store, Missing::Refuse)?;
            let first_day = unused_for.map_or(0, |days| store::today() + 1 - i64::from(days));
            let removed = database.prune((!keep_other_builds).then_some(build), first_day)?;
            console::summarise(format_args!(
                "removed {removed} results, kept {}",
                database.totals(build)?.results
            ))?;
        }
        StoreCommand::Merge { inputs, output } => {
            let own = Identity::of(output);
            let others: Vec<_> = inputs.iter().filter(|input| Identity::of(input) != own).collect();
            claims.write_store("-o", Some(output))?;
            others.iter().try_for_each(|input| claims.read_store(input))?;
            // Each is opened twice, so that a bad one is refused before anything is written.
            inputs.iter().try_for_each(|input| Database::open(input, Missing::Refuse).map(drop))?;
            let mut database = Database::open(output, Missing::Create)?;
            for input in others {
                database.merge(&Database::open(input, Missing::Refuse)?)?;
            }
            console::summarise(format_args!(
                "{} holds {} results",
                output.display(),
                database.totals(build)?.results
            ))?;
        }
    }
    Ok(Verdict::Done)
}

pub fn run_stats(StatsCommand::Merge { inputs, output }: &StatsCommand) -> Result<Verdict> {
    let mut claims = Claims::new();
    claims.read(INPUT, inputs)?;
    claims.write_text("-o", Text::Statistics, Some(output))?;
    let (mut header, mut rows) = (None, Vec::new());
    for input in inputs {
        let own_header = read_rows(input, &mut rows).map_err(|error| Error::file(input, error))?;
        if own_header.get(0) != Some(b"name") {
            return Err(Error::file(
                input,
                "not a statistics file as Shoal writes it: the first column is not `name`",
            ));
        }
        if *header.get_or_insert_with(|| own_header.clone()) != own_header {
            return Err(Error::file(
                input,
                format!("its columns differ from those of {}", inputs[0].display()),
            ));
        }
    }
    rows.sort_unstable();
    let count = rows.len();
    rows.dedup();
    if rows.len() < count {
        console::warning(format_args!(
            "{} rows are in more than one file, and count once",
            count - rows.len()
        ));
    }
    if let Some([row, _]) = rows.array_windows().find(|[row, next]| (&row.0, row.1) == (&next.0, next.1)) {
        let name = String::from_utf8_lossy(&row.0);
        console::warning(format_args!(
            "the files disagree on {name}, and each row was kept: are they of one run?"
        ));
    }
    let mut file = OutputFile::create_named(output)?;
    file.append(&csv_line(&header.unwrap_or_default()))?;
    rows.iter().try_for_each(|(_, _, line)| file.append(line))?;
    file.commit().map(|()| Verdict::Done)
}

/// A row's name, which of its file's rows of that name it is, and the row as text.
type NamedLine = (Box<[u8]>, u32, Box<[u8]>);

/// Returns the header.
fn read_rows(path: &Path, rows: &mut Vec<NamedLine>) -> csv::Result<ByteRecord> {
    let mut reader = csv::Reader::from_path(path)?;
    let (mut record, mut counts) = (ByteRecord::new(), AHashMap::<Box<[u8]>, u32>::default());
    while reader.read_byte_record(&mut record)? {
        let count = counts.entry(record[0].into()).or_default();
        *count += 1;
        rows.push((record[0].into(), *count, csv_line(&record).into()));
    }
    reader.byte_headers().cloned()
}
