//! Finds each shader of one run in another, which may have been made in another folder.

use std::collections::VecDeque;

use ahash::AHashMap;

use super::table::{Shader, Table, shared_starts};

/// How many folders shorter than the longest a common root may be.
const MAX_ROOTS: usize = 8;

/// Two runs, and the rows that each shader has in them.
pub struct Pairing<'a> {
    pub before: &'a Table,
    pub after: &'a Table,
    /// In the order of the later run, and then those that it lacks.
    pub rows: Vec<(Option<usize>, Option<usize>)>,
    /// How much of each run's names is left out.
    pub roots: (usize, usize),
}

impl<'a> Pairing<'a> {
    /// Names are compared below each run's common root, which may be an archive. A shader that only
    /// one run has can make that run's root shorter, so shorter roots are tried for the other.
    pub fn new(before: &'a Table, after: &'a Table) -> Self {
        let [old, new] = [before, after].map(|table| shared_starts(&table.shaders, b"/#"));
        let shorter_old = old.iter().take(MAX_ROOTS).map(|&root| (root, new[0]));
        let shorter_new = new.iter().take(MAX_ROOTS).skip(1).map(|&root| (old[0], root));
        let mut best = Self::below(before, after, (before.root_length, after.root_length));
        for roots in shorter_old.chain(shorter_new) {
            if best.rows.len() == before.shaders.len().max(after.shaders.len()) {
                break;
            }
            best =
                std::cmp::min_by_key(best, Self::below(before, after, roots), |pairing| pairing.rows.len());
        }
        best
    }

    /// Rows of one name pair up in order.
    fn below(before: &'a Table, after: &'a Table, roots: (usize, usize)) -> Self {
        let mut unpaired: AHashMap<&str, VecDeque<usize>> = AHashMap::default();
        for (row, shader) in before.shaders.iter().enumerate() {
            unpaired.entry(&shader.name[roots.0..]).or_default().push_back(row);
        }
        let mut partner = |name: &str| unpaired.get_mut(&name[roots.1..]).and_then(VecDeque::pop_front);
        let mut rows: Vec<_> = after
            .shaders
            .iter()
            .enumerate()
            .map(|(row, shader)| (partner(&shader.name), Some(row)))
            .collect();
        let mut rest: Vec<_> = unpaired.into_values().flatten().map(|row| (Some(row), None)).collect();
        rest.sort_unstable();
        rows.append(&mut rest);
        Self { before, after, rows, roots }
    }

    pub fn has_pairs(&self) -> bool {
        self.rows.len() < self.before.shaders.len() + self.after.shaders.len()
    }

    /// Whether some shader has a row in both runs, and compiles in only one.
    pub fn has_changed_status(&self) -> bool {
        let mut pairs = self.rows.iter().filter_map(|&(old, new)| old.zip(new));
        pairs.any(|(old, new)| self.before.shaders[old].is_ok() != self.after.shaders[new].is_ok())
    }

    /// The cause, if no shader has any of these metrics in both runs.
    pub fn why_nothing_compares<'k>(&self, mut keys: impl Iterator<Item = &'k str>) -> Option<String> {
        if keys.any(|key| self.changes(key).next().is_some()) {
            return None;
        }
        let (old, new) = (&self.before.file, &self.after.file);
        let lacks_results = |table: &&Table| !table.shaders.iter().any(Shader::is_ok);
        let cause = match [self.before, self.after].into_iter().find(lacks_results) {
            Some(table) => format!("{} has no shader that compiled", table.file),
            None if !self.has_pairs() => format!("{old} and {new} have no shader's name in common"),
            None => format!("no shader has the numbers in both {old} and {new}"),
        };
        Some(format!("nothing was compared: {cause}"))
    }

    pub fn name(&self, rows: (Option<usize>, Option<usize>)) -> &'a str {
        let below = |table: &'a Table, row: usize, root: usize| {
            &table.shaders[row].name[root.min(table.root_length)..]
        };
        match rows {
            (_, Some(row)) => below(self.after, row, self.roots.1),
            (Some(row), None) => below(self.before, row, self.roots.0),
            (None, None) => "",
        }
    }

    /// The metrics that both runs have.
    pub fn keys(&self) -> impl Iterator<Item = &'a str> {
        self.after
            .columns
            .iter()
            .map(|column| column.key.as_str())
            .filter(|key| self.before.column(key).is_some())
    }
}
