//! Puts the lines of a table's cells together into rows. Distances are in letter sizes.

use std::collections::HashSet;

use super::layout::{LINE_GAP, Line, PARAGRAPH_GAP};

/// A cell wraps to at most so many lines.
const MAX_CELL_LINES: usize = 8;
/// A longer line is of a column of prose, and not of a table.
const MAX_CELL_CHARS: usize = 40;
const MAX_COLUMNS: usize = 100;
const MIN_COLUMN_LINES: usize = 3;
/// How far above its row's first line a cell may start, when the cells are centred.
const MAX_RISE: f64 = 3.0;

pub(super) fn joined(lines: Vec<Line>) -> Vec<Line> {
    let mut joined = Vec::<Line>::new();
    // Where the cells of the table's first row are, but for the first.
    let mut columns = Vec::<[f64; 2]>::new();
    for line in across_columns(lines) {
        if let Some(start) = start_of_row(&joined, &line) {
            let wrapped = joined.split_off(start + 1);
            let is_first_row = start == 0 || joined[start - 1].last_cell.is_none();
            let row = &mut joined[start];
            wrapped.iter().for_each(|more| row.append(" ", more));
            let is_list_item = row.last_cell.is_none() && is_list_mark(&row.text);
            if is_first_row && row.last_cell.is_none() {
                columns.clear();
            }
            let empty_cells = columns
                .iter()
                .filter(|[left, right]| row.right < *left && *right < line.left)
                .count();
            columns.extend(
                (is_first_row && columns.len() < MAX_COLUMNS).then_some([line.left, line.right]),
            );
            row.append(
                &if is_list_item { " ".into() } else { " |".repeat(empty_cells + 1) + " " },
                &line,
            );
            row.last_cell = (!is_list_item).then_some(line.left);
            row.bottom = line.bottom;
        } else if let Some(row) = joined.last_mut().filter(|row| is_wrap_of_last_cell(row, &line)) {
            row.append(" ", &line);
        } else {
            joined.push(line);
        }
    }
    joined
}

/// Where the row starts, if `cell` is to the right of the last few lines.
fn start_of_row(lines: &[Line], cell: &Line) -> Option<usize> {
    let rise = |line: &Line| (line.top - cell.top) / cell.size;
    for (index, line) in lines.iter().enumerate().rev().take(MAX_CELL_LINES) {
        if line.right > cell.left {
            return None;
        }
        let is_last = index + 1 == lines.len();
        if rise(line).abs() < LINE_GAP {
            return Some(index);
        }
        if line.last_cell.is_some() {
            let is_beside = rise(line) < MAX_RISE && cell.top < line.bottom + LINE_GAP * cell.size;
            return (is_last && is_beside).then_some(index);
        }
        if rise(line) < 0.0 {
            return None;
        }
    }
    None
}

fn is_wrap_of_last_cell(row: &Line, line: &Line) -> bool {
    let is_next_line = (LINE_GAP..PARAGRAPH_GAP).contains(&((line.top - row.bottom) / line.size));
    is_next_line
        && row
            .last_cell
            .is_some_and(|left| line.right > left && line.left > (row.left + left) / 2.0)
}

/// Such as "•", "3." or "2.1.4".
fn is_list_mark(text: &str) -> bool {
    let is_symbol = text.chars().count() == 1 && !text.contains(char::is_alphanumeric);
    is_symbol || (text.len() <= 4 && text.ends_with(['.', ')']))
}

/// Some programs draw a table column by column. Its lines are put in the order of its rows.
fn across_columns(lines: Vec<Line>) -> Vec<Line> {
    let is_short = |line: &Line| line.text.chars().count() <= MAX_CELL_CHARS;
    let is_stacked = |above: &Line, below: &Line| {
        is_short(above)
            && is_short(below)
            && below.top > above.top
            && below.left < above.right
            && above.left < below.right
    };
    let height = |line: &Line| line.top.round() as i64;
    let mut tables = Vec::<Vec<Line>>::new();
    let mut heights = HashSet::new();
    let mut right = f64::MAX;
    for column in lines.chunk_by(is_stacked) {
        let level = column
            .iter()
            .filter(|line| line.left > right && heights.contains(&height(line)))
            .count();
        // The lines of a wrapped cell go on in small letters.
        let wrapped =
            column.iter().filter(|line| line.text.starts_with(char::is_lowercase)).count();
        let is_next_column = level >= MIN_COLUMN_LINES
            && 5 * level >= 4 * column.len()
            && (wrapped == 0 || column.len() > MAX_CELL_LINES);
        match tables.last_mut().filter(|_| is_next_column) {
            Some(table) => {
                table.extend_from_slice(column);
                table.sort_by_key(height);
            }
            None => {
                heights = column.iter().map(height).collect();
                tables.push(column.to_vec());
            }
        }
        right = column.iter().map(|line| line.right).fold(f64::MAX, f64::min);
    }
    tables.concat()
}
