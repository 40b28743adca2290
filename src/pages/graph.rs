//! Dependencies as a picture, in layers from left to right.
//!
//! Boxes stand in the even columns. An edge has a row of its own in each column that it crosses,
//! so it never runs behind a box and its label never meets another.

use askama::Template;

use crate::domain::shorten;

const ROW: usize = 58;
const MARGIN: usize = 8;
/// Between columns, where edges change rows.
const GAP: usize = 26;
/// The text is monospaced, so that its width is known.
const LETTER: usize = 8;
const LETTERS: usize = 32;

#[derive(Clone)]
pub(super) struct Node {
    /// Nodes with the same key are one box. One without is a leaf of its own.
    pub(super) key: Option<String>,
    pub(super) name: String,
    pub(super) detail: String,
    pub(super) link: Option<String>,
    /// A class of the style sheet.
    pub(super) tone: &'static str,
}

#[derive(Template)]
#[template(path = "graph.html")]
pub(super) struct Graph {
    width: usize,
    height: usize,
    boxes: Vec<(Node, Spot)>,
    /// Each one's path, its label and where that is.
    arrows: Vec<(String, String, Spot)>,
}

/// The middle of a cell's left side, and the cell's width.
struct Spot {
    x: usize,
    y: usize,
    width: usize,
}

#[derive(Clone, Copy, Default)]
struct Column {
    free_row: usize,
    width: usize,
}

impl Column {
    /// Gives the first free row from `wanted` on to a cell that holds `texts`.
    fn take(&mut self, wanted: usize, texts: &[&str]) -> usize {
        for text in texts {
            let letters = shorten(text, LETTERS).chars().count();
            self.width = self.width.max(letters * LETTER + 24);
        }
        self.free_row = self.free_row.max(wanted) + 1;
        self.free_row - 1
    }
}

impl Graph {
    /// An edge is the key of an earlier node, a label, and the node that it leads to.
    pub(super) fn new<'a>(
        root: &'a Node,
        edges: impl Iterator<Item = (&'a str, &'a str, &'a Node)>,
    ) -> Self {
        let mut nodes = vec![root];
        let mut links = Vec::new();
        for (from, label, node) in edges {
            let find = |key| nodes.iter().position(|it| it.key.as_deref() == Some(key));
            let from = find(from).unwrap_or_default();
            let to = node.key.as_deref().and_then(find).unwrap_or(nodes.len());
            if to == nodes.len() {
                nodes.push(node);
            }
            links.push((from, label, to));
        }
        // Each node stands right of all that lead to it.
        let mut column_of = vec![0; nodes.len()];
        for &(from, _, to) in links.iter().cycle().take(links.len() * nodes.len()) {
            column_of[to] = column_of[to].max(column_of[from] + 2);
        }
        let mut columns = vec![Column::default(); column_of.iter().max().map_or(1, |it| it + 1)];
        let mut row_of = vec![None; nodes.len()];
        row_of[0] = Some(columns[0].take(0, &[&root.name, &root.detail]));
        let mut routes = Vec::new();
        for &(from, label, to) in &links {
            let mut row = row_of[from].unwrap_or_default();
            let mut cells = vec![(column_of[from], row)];
            for at in column_of[from] + 1..column_of[to] {
                let text = if cells.len() == 1 { label } else { "" };
                let level_with_target = row_of[to].unwrap_or(columns[column_of[to]].free_row);
                row = columns[at].take(row.max(level_with_target), &[text]);
                cells.push((at, row));
            }
            let texts = [&*nodes[to].name, &*nodes[to].detail];
            let row = *row_of[to].get_or_insert_with(|| columns[column_of[to]].take(row, &texts));
            cells.push((column_of[to], row));
            routes.push((label, cells));
        }
        let left =
            |at: usize| MARGIN + columns[..at].iter().map(|it| it.width + GAP).sum::<usize>();
        let spot = |(at, row): (usize, usize)| Spot {
            x: left(at),
            y: row * ROW + ROW / 2,
            width: columns[at].width,
        };
        let arrows = routes.into_iter().map(|(label, cells)| {
            let spots: Vec<_> = cells.iter().copied().map(spot).collect();
            (path(&spots), label.to_owned(), spot(cells[1]))
        });
        let boxes = nodes.into_iter().zip(column_of.into_iter().zip(row_of));
        Self {
            width: left(columns.len()) - GAP + MARGIN,
            height: columns.iter().map(|it| it.free_row).max().unwrap_or(1) * ROW,
            boxes: boxes
                .map(|(node, (at, row))| (node.clone(), spot((at, row.unwrap_or_default()))))
                .collect(),
            arrows: arrows.collect(),
        }
    }
}

/// From the right side of the first spot, through those between, to the left side of the last.
fn path(spots: &[Spot]) -> String {
    let steps = spots.windows(2).enumerate().map(|(index, pair)| {
        let (start, from, Spot { x, y, .. }) = (pair[0].x + pair[0].width, pair[0].y, &pair[1]);
        let (verb, bend) = (if index == 0 { 'M' } else { 'L' }, start + GAP / 3);
        format!(
            "{verb}{start} {from}C{} {from} {bend} {y} {x} {y}",
            bend + 6
        )
    });
    steps.collect()
}
