//! Finds a table's titles and header among its first rows.

use std::collections::HashSet;

use super::row::{Cell, Row};

const MAX_HEADER_ROWS: usize = 3;

/// How many rows are titles, and how many after them are the header.
pub(super) struct Opening {
    pub(super) titles: usize,
    pub(super) header: usize,
}

impl Opening {
    pub(super) fn of(rows: &[Row]) -> Self {
        let rows = of_one_table(rows);
        let widest = rows.iter().map(|row| row.cells.len()).max().unwrap_or_default();
        let is_wide = |row: &Row| 2 * row.cells.len() > widest && (row.width() > 1 || widest == 1);
        let Some(first_wide) = rows.iter().position(is_wide) else {
            return Self { titles: 0, header: 0 };
        };
        if !may_be_header(&rows[first_wide], rows.get(first_wide + 1)) {
            return Self { titles: first_wide, header: 0 };
        }
        let mut top = first_wide + lines_above_header(&rows[first_wide..]);
        let mut bottom = top;
        // A row of groups may be narrow, as each name stands for several columns.
        while top > 0 && bottom - top + 1 < MAX_HEADER_ROWS && groups(&rows[top - 1], &rows[top]) {
            top -= 1;
        }
        while bottom + 2 < rows.len()
            && bottom - top + 1 < MAX_HEADER_ROWS
            && groups(&rows[bottom], &rows[bottom + 1])
        {
            bottom += 1;
        }
        Self { titles: top, header: bottom - top + 1 }
    }
}

/// Not if it is like the row under it: a date over a date, or the first of a form's labels.
fn may_be_header(row: &Row, next: Option<&Row>) -> bool {
    let Some(next) = next else { return false };
    let is_alike = |cell: &Cell| {
        next.cell(cell.column).is_some_and(|below| {
            (cell.is_date() && below.is_date())
                || (cell.text.ends_with(':') && below.text.ends_with(':'))
                || (cell.is_stand_in() && cell.text.len() > 1 && below.is_data())
        })
    };
    !row.has_data() && !row.cells.iter().any(is_alike)
}

/// Up to where words follow numbers and a gap, as a second table may be wider.
fn of_one_table(rows: &[Row]) -> &[Row] {
    let is_end = |[above, last, next]: &[Row; 3]| {
        above.width() > 1
            && last.width() > 1
            && !last.follows_gap
            && last.has_data()
            && next.follows_gap
            && next.width() == 1
    };
    rows.array_windows().position(is_end).map_or(rows, |index| &rows[..index + 2])
}

/// A line such as "In millions", with the period far to its right, is wide and yet no header: the
/// next line is over more of the numbers.
fn lines_above_header(rows: &[Row]) -> usize {
    let Some(first_data) =
        rows.iter().position(Row::has_data).filter(|&index| index <= MAX_HEADER_ROWS)
    else {
        return 0;
    };
    let over_numbers = |row: &Row| {
        rows[first_data]
            .cells
            .iter()
            .filter(|cell| cell.is_data() && row.cell(cell.column).is_some())
            .count()
    };
    rows[..first_data]
        .array_windows()
        .take_while(|[row, next]| over_numbers(next) > over_numbers(row))
        .count()
}

/// Whether `upper` puts the labels of `lower` in groups. That shows in merged cells, or in labels
/// that come again.
fn groups(upper: &Row, lower: &Row) -> bool {
    if lower.follows_gap || upper.has_data() || lower.has_data() || upper.width() == 1 {
        return false;
    }
    let is_divided =
        |span: &Cell| span.is_span && lower.cell(span.column).is_some_and(|cell| !cell.is_span);
    let mut seen = HashSet::new();
    let has_repeats = lower.cells.iter().any(|cell| !cell.is_span && !seen.insert(&cell.text));
    let under_nothing = lower.cells.iter().filter(|cell| upper.cell(cell.column).is_none()).count();
    upper.cells.iter().any(is_divided) || (has_repeats && under_nothing > 1)
}

/// Where nothing is merged, as in a CSV, a group's name stands only over its first column.
pub(super) fn spread_groups(header: &mut [Row]) {
    let Some((lowest, above)) = header.split_last_mut() else { return };
    for upper in above.iter_mut().filter(|upper| !upper.has_span()) {
        let mut spread = Vec::new();
        for cell in lowest.cells.iter().filter(|cell| upper.cell(cell.column).is_none()) {
            let to_the_left =
                &upper.cells[..upper.cells.partition_point(|group| group.column < cell.column)];
            let group = to_the_left.last().filter(|group| lowest.cell(group.column).is_some());
            spread.extend(group.map(|group| Cell {
                column: cell.column,
                text: group.text.clone(),
                is_span: true,
            }));
        }
        upper.cells.extend(spread);
        upper.cells.sort_by_key(|cell| cell.column);
    }
}
