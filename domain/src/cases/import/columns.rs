//! Columns that lie inside other columns' JSON, and are named by a path.

use std::iter;

use super::{
    Mapping, Table, UNPACKED_BYTES,
    mapping::{INPUTS_GROUP, OUTPUTS_GROUP},
    path,
    table::{MOST_COLUMNS, too_many_columns},
    too_much_unpacked,
};
use crate::{limits, refusal::Refusal, require};

impl Table {
    /// Adds a column for each path that `mapping` names, and for each member of `inputs` and `outputs`.
    pub(super) fn with_paths(mut self, mapping: &Mapping) -> Result<Self, Refusal> {
        let groups = [INPUTS_GROUP, OUTPUTS_GROUP].map(|group| self.position(group.trim_end_matches('.')));
        let is_member = |path: &String| path.matches('.').count() == 1 && !path.contains('[');
        let members = groups.into_iter().flatten().flat_map(|at| self.paths_into(at)).filter(is_member);
        let paths: Vec<_> = members.chain(mapping.named_columns().map(str::to_owned)).collect();
        let mut bytes = 0;
        for path in paths {
            let Some((outer, rest)) = self.holder_of(&path).filter(|_| self.position(&path).is_none()) else {
                continue;
            };
            let inside = |cell: &str| if rest.is_empty() { Some(cell.to_owned()) } else { path::text_at(cell, rest) };
            let cells: Vec<_> = self.rows.iter().map(|row| inside(row.cell(outer))).collect();
            if cells.iter().all(Option::is_none) {
                continue;
            }
            bytes += cells.iter().flatten().map(String::len).sum::<usize>();
            require!(bytes <= UNPACKED_BYTES, too_much_unpacked());
            require!(self.columns.len() < MOST_COLUMNS, too_many_columns());
            for (row, cell) in self.rows.iter_mut().zip(cells) {
                let blanks = iter::repeat_n("", self.columns.len().saturating_sub(row.cells.len()));
                row.cells.truncate(self.columns.len());
                row.cells.extend(blanks.chain([cell.as_deref().unwrap_or_default()]));
            }
            self.entered.push(outer);
            self.columns.push(path);
        }
        Ok(self)
    }

    /// Returns the column that a path starts in, and the rest of the path. `metadata` and `vars` are spread already.
    fn holder_of<'a>(&self, at: &'a str) -> Option<(usize, &'a str)> {
        let spellings = [Some(at), at.strip_prefix("vars.")];
        self.columns.iter().enumerate().find_map(|(column, name)| {
            let name = name.replacen("__metadata:", "metadata.", 1);
            Some((column, spellings.into_iter().flatten().find_map(|at| path::after(at, &name))?))
        })
    }

    fn paths_into(&self, column: usize) -> Vec<String> {
        let first = self.filled_cells(column).next().filter(|cell| cell.len() <= limits::CASE.bytes);
        first.map(|cell| path::offered(&self.columns[column], &cell.into())).unwrap_or_default()
    }

    /// Lists the columns under a prefix, by their own names.
    pub(super) fn group(&self, prefix: &'static str) -> impl Iterator<Item = (&str, usize)> {
        self.columns.iter().enumerate().filter_map(move |(at, name)| Some((name.strip_prefix(prefix)?, at)))
    }

    /// Lists what a person can name: the columns, and then paths into the first row.
    pub fn choices(&self) -> Vec<String> {
        let mut choices = self.columns.clone();
        let paths = match &self.log {
            Some(log) => log.paths.clone(),
            None => (0..self.columns.len()).flat_map(|column| self.paths_into(column)).take(MOST_COLUMNS).collect(),
        };
        choices.extend(paths.into_iter().filter(|path| !self.columns.contains(path)));
        choices
    }
}
