//! The report for a terminal. All its text passes through [`plain`].

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::{
    digest::Digest,
    lacks::Lack,
    outline::{LACKS, NOTHING, Outline},
    plain::plain,
    table::Table,
    units::{Moment, or_unnamed},
    whole::{Report, Whole},
};

/// Columns that sentences are wrapped to.
const WIDTH: usize = 100;

/// Columns that a name may fill in a table. A trace id just fits.
const NAME_WIDTH: usize = 32;

const BAR_WIDTH: f64 = 20.0;

pub fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let outline = Outline::new(report);
    let mut page = Page(Vec::new());
    if outline.is_empty() {
        page.paragraph(NOTHING, "", "");
    }
    if let Some(summary) = &outline.summary {
        page.heading(&summary.title);
        summary.tables.iter().for_each(|table| page.table(table));
        page.lacks(&summary.lacks);
    }
    if let Some(omission) = &outline.omission {
        page.gap();
        page.paragraph(omission, "", "");
    }
    outline.detailed.iter().for_each(|&index| page.turn(&report.turns[index]));
    if let Some((title, tables)) = &outline.standalone {
        page.heading(title);
        tables.iter().for_each(|table| page.table(table));
    }
    page.0.iter().try_for_each(|line| writeln!(out, "{}", line.trim_end()))
}

struct Page(Vec<String>);

impl Page {
    fn gap(&mut self) {
        if !self.0.is_empty() {
            self.0.push(String::new());
        }
    }

    fn paragraph(&mut self, text: &str, first_indent: &str, indent: &str) {
        let options = textwrap::Options::new(WIDTH).initial_indent(first_indent).subsequent_indent(indent);
        let options = options.word_splitter(textwrap::WordSplitter::NoHyphenation);
        self.0.extend(textwrap::wrap(&plain(text, &[]), options).into_iter().map(String::from));
    }

    fn heading(&mut self, title: &str) {
        self.gap();
        self.paragraph(title, "", "");
        self.0.push("═".repeat(WIDTH));
    }

    fn turn(&mut self, turn: &Whole) {
        let digest = Digest::new(turn);
        let started = Moment::from_unix_nanos(turn.start_unix_nanos).utc();
        self.heading(&format!("{} · {} · {started} · {}", or_unnamed(&turn.agent), turn.status.name(), turn.trace_id));
        let labels: Vec<_> = digest.labels.iter().map(|(name, value)| format!("{name} {value}")).collect();
        if !labels.is_empty() {
            self.paragraph(&labels.join(" · "), "", "");
            self.gap();
        }
        self.paragraph(&format!("{}: {}.", digest.headline.cost, digest.headline.lever), "", "");
        self.gap();
        let width = digest.figures.iter().map(|figure| figure.value.len()).max().unwrap_or(0);
        let figures = digest.figures.iter();
        self.0.extend(figures.map(|figure| format!("  {:13} {:>width$}  {}", figure.name, figure.value, figure.aside)));
        [&digest.budget, &digest.targets].into_iter().chain(&digest.steps).for_each(|table| self.table(table));
        self.lacks(&digest.lacks);
    }

    fn lacks(&mut self, lacks: &[Lack]) {
        if !lacks.is_empty() {
            self.gap();
            self.paragraph(LACKS, "", "");
        }
        lacks.iter().for_each(|lack| self.paragraph(&format!("{} {}", lack.finding, lack.remedy), "  - ", "    "));
    }

    fn table(&mut self, table: &Table) {
        if table.rows.is_empty() {
            return;
        }
        self.gap();
        self.paragraph(&table.title, "", "");
        let last = table.columns.len() - 1;
        let mut grid = vec![table.columns.iter().map(|column| column.name.to_owned()).collect::<Vec<_>>()];
        grid.extend(table.rows.iter().map(|row| {
            let cells = row.cells.iter().zip(&table.columns).enumerate().map(|(at, (cell, column))| match cell {
                cell if cell.is_empty() && column.numeric => "-".into(),
                cell if at == last => plain(cell, &[]).into(),
                cell => shorten(&plain(cell, &[])),
            });
            cells.collect()
        }));
        let widths: Vec<_> = (0..=last).map(|at| grid.iter().map(|row| row[at].width()).max().unwrap_or(0)).collect();
        for (cells, row) in grid.iter().zip([None].into_iter().chain(table.rows.iter().map(Some))) {
            if row.is_some_and(|row| row.total) {
                self.0.push(format!("  {}", "─".repeat(widths.iter().sum::<usize>() + 2 * last)));
            }
            let mut line = String::new();
            for ((cell, column), width) in cells.iter().zip(&table.columns).zip(&widths) {
                let padding = " ".repeat(width - cell.width());
                line += &if column.numeric { format!("  {padding}{cell}") } else { format!("  {cell}{padding}") };
            }
            if let Some((_, share)) = row.and_then(|row| row.bar) {
                line += &format!("  {}", "■".repeat((share / 100.0 * BAR_WIDTH).round() as usize));
            }
            self.0.push(line);
        }
        if !table.note.is_empty() {
            self.paragraph(&table.note, "  ", "  ");
        }
    }
}

fn shorten(name: &str) -> String {
    if name.width() <= NAME_WIDTH {
        return name.into();
    }
    let starts = name.char_indices().map(|(at, _)| &name[..at]);
    format!("{}…", starts.take_while(|start| start.width() < NAME_WIDTH).last().unwrap_or_default())
}
