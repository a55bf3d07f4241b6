//! Reads Shoal's statistics and those of `fossilize-replay`, also after a spreadsheet has saved them again.

use std::collections::BTreeSet;

use csv::StringRecord;
use shoal_components::timing::Limit;
use unicode_normalization::UnicodeNormalization;

use super::metric::{is_count, key, rank};
use super::numbers::Notation;
use super::table::{Column, Shader, Table, shared_starts};
use crate::api::metrics::LIMITED_BY;
use crate::output::statistics::{Status, TARGET_COLUMN, TEXT_COLUMNS};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How many rows of titles may come before the header.
const MAX_TITLE_ROWS: usize = 50;
const MAX_COLUMNS: usize = 1024;
/// The columns by which `fossilize-replay` names a shader.
const FOSSILIZE_COLUMNS: [&str; 4] = ["database", "pipeline_type", "pipeline_hash", "executable_name"];

const NO_SHADER: &str = "it lacks a name or a status; remove rows that are not shaders, such as totals";

/// Fails with a cause for the user.
type Parsed<T> = Result<T, String>;

struct Row {
    line: u64,
    cells: StringRecord,
}

impl Row {
    fn cell(&self, index: usize) -> &str {
        self.cells.get(index).unwrap_or("").trim()
    }

    fn problem(&self, cause: impl std::fmt::Display) -> String {
        format!("line {}: {cause}", self.line)
    }
}

fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes());
    // The reader's own count of lines is off after an empty line or a CRLF.
    let (mut line, mut counted) = (1, 0);
    reader.into_records().flatten().filter(|cells| cells.iter().any(|cell| !cell.trim().is_empty())).map(
        move |cells| {
            let start = cells.position().map_or(counted, |position| position.byte() as usize);
            let start = text.len() - text[start..].trim_start_matches(['\r', '\n']).len();
            line += text[counted..start].matches('\n').count() as u64;
            counted = start;
            Row { line, cells }
        },
    )
}

struct Header {
    row: Row,
    keys: Vec<String>,
    delimiter: u8,
}

impl Header {
    fn find(text: &str) -> Parsed<Self> {
        let candidates = DELIMITERS.into_iter().flat_map(|delimiter| {
            let header = move |row: Row| Self {
                keys: row.cells.iter().take(MAX_COLUMNS + 1).map(key).collect(),
                row,
                delimiter,
            };
            rows(text, delimiter).take(MAX_TITLE_ROWS + 1).map(header)
        });
        let names_shaders = |header: &Self| {
            header.keys.len() > 1 && (header.place("name").is_some() || header.is_fossilize())
        };
        let header = candidates.filter(names_shaders).min_by_key(|header| header.row.line).ok_or(
            "not a statistics file: no header has the column `name`, or `Pipeline hash` and `Executable name`",
        )?;
        if header.keys.len() > MAX_COLUMNS {
            return Err(header.row.problem(format_args!("the header has more than {MAX_COLUMNS} columns")));
        }
        let repeated = |(index, key): &(usize, &String)| !key.is_empty() && header.place(key) != Some(*index);
        match header.keys.iter().enumerate().find(repeated) {
            Some((_, key)) => Err(header.row.problem(format_args!("two columns are named `{key}`"))),
            None => Ok(header),
        }
    }

    fn place(&self, key: &str) -> Option<usize> {
        self.keys.iter().position(|own| own == key)
    }

    fn is_fossilize(&self) -> bool {
        FOSSILIZE_COLUMNS[2..].iter().all(|key| self.place(key).is_some())
    }

    fn cell<'a>(&self, row: &'a Row, key: &str) -> Option<&'a str> {
        self.place(key).map(|index| row.cell(index))
    }

    /// Files that were joined end to end repeat it.
    fn is_repeated_by(&self, row: &Row) -> bool {
        (0..self.keys.len())
            .all(|index| row.cell(index).trim_start_matches('\u{feff}') == self.row.cell(index))
    }

    fn shader(&self, row: &Row) -> Parsed<Shader> {
        let (count, expected) = (row.cells.len(), self.keys.len());
        if (expected..count).any(|index| !row.cell(index).is_empty()) {
            return Err(format!(
                "it has {count} cells and the header {expected}; is a name's comma not in quotes?"
            ));
        }
        let status = match self.cell(row, "status") {
            None => Status::Ok,
            Some("") => return Err(NO_SHADER.into()),
            Some(text) => Status::from_name(&text.to_lowercase()).ok_or_else(|| {
                format!("the status `{text}` is none of {}", Status::ALL.map(Status::name).join(", "))
            })?,
        };
        if status == Status::Ok && self.keys.iter().skip(count).any(|key| is_count(key)) {
            return Err(format!("it has {count} cells and the header {expected}; is the file cut off?"));
        }
        let text = |key| self.cell(row, key).unwrap_or("").replace('\u{a0}', " ");
        let (name, stage) = if self.is_fossilize() {
            fossilize_name(&text("database"), &text("pipeline_hash"), &text("executable_name"))?
        } else {
            (text("name"), text("stage"))
        };
        let is_total = self.place("status").is_none()
            && stage.is_empty()
            && matches!(&*key(&name), "total" | "totals" | "sum");
        if name.is_empty() || is_total {
            return Err(NO_SHADER.into());
        }
        let name = name.replace('\\', "/").trim_start_matches("./").to_owned();
        let limited_by = Limit::from_name(&text(LIMITED_BY).to_lowercase());
        Ok(Shader { name, stage, status, message: text("message"), limited_by })
    }

    /// Hashes are names, even where they have only digits.
    fn may_hold_numbers(&self, index: usize) -> bool {
        let key = self.keys[index].as_str();
        let is_text = TEXT_COLUMNS.contains(&key) || key == TARGET_COLUMN || FOSSILIZE_COLUMNS.contains(&key);
        !key.is_empty() && !is_text && !key.split('_').any(|word| word == "hash")
    }
}

/// The name and stage that Shoal would give the same shader.
fn fossilize_name(database: &str, hash: &str, executable: &str) -> Parsed<(String, String)> {
    if hash.is_empty() {
        return Err(NO_SHADER.into());
    }
    if hash.len() > 16 || !hash.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Err(format!(
            "`{hash}` is no pipeline hash; a spreadsheet rounds one that looks like a number, unless the column is imported as text"
        ));
    }
    let stage = key(executable).trim_end_matches("_shaders").trim_end_matches("_shader").to_owned();
    Ok((format!("{database}#{:0>16}.{stage}", hash.to_lowercase()), stage))
}

/// The filled cells of one column, in the rows of shaders that compiled.
struct Cells<'a> {
    key: &'a str,
    index: usize,
    rows: &'a [Row],
    shaders: &'a [Shader],
}

impl Cells<'_> {
    fn iter(&self) -> impl Iterator<Item = (usize, &Row, &str)> {
        let cells = self.rows.iter().enumerate().map(|(number, row)| (number, row, row.cell(self.index)));
        cells.filter(|(number, _, text)| self.shaders[*number].is_ok() && !text.is_empty())
    }

    fn parse(&self, notation: Notation, text: &str) -> Option<f64> {
        if is_count(self.key) { notation.parse_count(text) } else { notation.parse(text) }
    }

    fn is_number(&self, text: &str) -> bool {
        Notation::ALL.iter().any(|&notation| self.parse(notation, text).is_some())
    }

    fn column(&self, notation: Notation) -> Parsed<Column> {
        let mut values = vec![None; self.rows.len()];
        for (number, row, text) in self.iter() {
            let misfit = || {
                row.problem(format_args!(
                    "`{text}` in `{}` is not written like the file's other numbers",
                    self.key
                ))
            };
            values[number] = Some(self.parse(notation, text).ok_or_else(misfit)?);
        }
        Ok(Column { key: self.key.into(), values })
    }
}

/// One notation must fit the whole file. If both do and they disagree, only commas between the cells settle it.
fn choose_notation(columns: &[Cells], delimiter: u8) -> Parsed<Notation> {
    let mut ambiguity = None;
    for cells in columns {
        for (_, row, text) in cells.iter() {
            match Notation::ALL.map(|notation| cells.parse(notation, text)) {
                [Some(_), None] => return Ok(Notation::DecimalPoint),
                [None, Some(_)] => return Ok(Notation::DecimalComma),
                [Some(first), Some(second)]
                    if first != second && delimiter != b',' && ambiguity.is_none() =>
                {
                    let advice =
                        "save the file without thousands separators, or with commas between its cells";
                    ambiguity =
                        Some(row.problem(format_args!("`{text}` may be {first} or {second}; {advice}")));
                }
                _ => {}
            }
        }
    }
    ambiguity.map_or(Ok(Notation::DecimalPoint), Err)
}

fn read_columns(
    header: &Header,
    rows: &[Row],
    shaders: &[Shader],
    warnings: &mut Vec<String>,
) -> Parsed<Vec<Column>> {
    let mut numeric = Vec::new();
    for index in (0..header.keys.len()).filter(|&index| header.may_hold_numbers(index)) {
        let cells = Cells { key: &header.keys[index], index, rows, shaders };
        let Some((_, row, text)) = cells.iter().find(|(_, _, text)| !cells.is_number(text)) else {
            let is_filled = cells.iter().next().is_some();
            let gap =
                rows.iter().zip(shaders).find(|(row, shader)| shader.is_ok() && row.cell(index).is_empty());
            if let Some((row, _)) = gap.filter(|_| is_filled && is_count(cells.key)) {
                warnings.push(
                    row.problem(format_args!("`{}` is empty, so the shader is left out of it", cells.key)),
                );
            }
            numeric.extend((is_filled || is_count(cells.key)).then_some(cells));
            continue;
        };
        if is_count(cells.key) {
            return Err(
                row.problem(format_args!("`{text}` in `{}` is not a whole number of 0 or more", cells.key))
            );
        }
        if cells.iter().any(|(_, _, text)| cells.is_number(text)) {
            warnings.push(
                row.problem(format_args!("`{text}` is no number, so the column `{}` is left out", cells.key)),
            );
        }
    }
    numeric.sort_by_key(|cells| (rank(cells.key), cells.key));
    let notation = choose_notation(&numeric, header.delimiter)?;
    numeric.iter().map(|cells| cells.column(notation)).collect()
}

pub fn parse(file: String, bytes: &[u8]) -> Parsed<Table> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed || text.contains('\0') {
        return Err("not UTF-8 text; in a spreadsheet, save it as \"CSV UTF-8\"".into());
    }
    // macOS spells accented file names in another way than other systems.
    let text: String = text.nfc().collect();
    let header = Header::find(&text)?;
    let after_header = rows(&text, header.delimiter).skip_while(|row| row.cells != header.row.cells);
    let rows: Vec<_> = after_header.filter(|row| !header.is_repeated_by(row)).collect();
    let shaders = rows.iter().map(|row| header.shader(row).map_err(|cause| row.problem(cause)));
    let (shaders, mut warnings) = (shaders.collect::<Parsed<Vec<_>>>()?, Vec::new());
    let columns = read_columns(&header, &rows, &shaders, &mut warnings)?;
    if columns.is_empty() && shaders.iter().any(Shader::is_ok) {
        return Err("not a statistics file: it has no column of numbers".into());
    }
    let (lists_failures, root_length) = (header.place("status").is_some(), shared_starts(&shaders, b"/")[0]);
    let targets =
        rows.iter().filter_map(|row| header.cell(row, TARGET_COLUMN)).filter(|name| !name.is_empty());
    let target = Vec::from_iter(BTreeSet::from_iter(targets.map(str::to_lowercase))).join(" and ");
    Ok(Table { file, target, shaders, columns, lists_failures, root_length, warnings })
}
