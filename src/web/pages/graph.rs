//! Draws dependencies as an SVG graph, in layers from left to right.
//!
//! Nodes are in the even columns. An edge has its own row in each column that it crosses, so it
//! never passes behind a node and labels never overlap.

use askama::Template;
use charthouse_core::shorten;

const ROW_HEIGHT: usize = 58;
const MARGIN: usize = 8;
/// The gap between columns, in which edges change rows.
const COLUMN_GAP: usize = 26;
/// The width of one character. The font is monospaced, so that text can be measured.
const CHAR_WIDTH: usize = 8;
const MAX_LABEL_CHARS: usize = 32;

#[derive(Clone)]
pub(super) struct Node {
    /// Nodes with the same key are drawn as one box. A node without a key is always a separate
    /// leaf.
    pub(super) key: Option<String>,
    pub(super) name: String,
    pub(super) detail: String,
    pub(super) link: Option<String>,
    /// The node's CSS class.
    pub(super) css_class: &'static str,
}

#[derive(Template)]
#[template(path = "graph.html")]
pub(super) struct Graph {
    width: usize,
    height: usize,
    boxes: Vec<(Node, CellPosition)>,
    /// Each edge's SVG path, its label and the label's position.
    arrows: Vec<(String, String, CellPosition)>,
}

/// The midpoint of a cell's left side, and the cell's width.
struct CellPosition {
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
    /// Reserves the first free row at or after `wanted`, and widens the column to fit `texts`.
    fn reserve_row(&mut self, wanted: usize, texts: &[&str]) -> usize {
        for text in texts {
            let chars = shorten(text, MAX_LABEL_CHARS).chars().count();
            self.width = self.width.max(chars * CHAR_WIDTH + 24);
        }
        self.free_row = self.free_row.max(wanted) + 1;
        self.free_row - 1
    }
}

impl Graph {
    /// Lays out the graph. Each edge is the key of an earlier node, a label and the target node.
    pub(super) fn new<'a>(
        root: &'a Node,
        edges: impl Iterator<Item = (&'a str, &'a str, &'a Node)>,
    ) -> Self {
        let mut nodes = vec![root];
        let mut links = Vec::new();
        for (from, label, node) in edges {
            let find = |key| {
                nodes
                    .iter()
                    .position(|node| node.key.as_deref() == Some(key))
            };
            let from = find(from).unwrap_or_default();
            let to = node.key.as_deref().and_then(find).unwrap_or(nodes.len());
            if to == nodes.len() {
                nodes.push(node);
            }
            links.push((from, label, to));
        }
        // Each node is placed to the right of every node that has an edge to it.
        let mut column_of = vec![0; nodes.len()];
        for &(from, _, to) in links.iter().cycle().take(links.len() * nodes.len()) {
            column_of[to] = column_of[to].max(column_of[from] + 2);
        }
        let mut columns =
            vec![Column::default(); column_of.iter().max().map_or(1, |last| last + 1)];
        let mut row_of = vec![None; nodes.len()];
        row_of[0] = Some(columns[0].reserve_row(0, &[&root.name, &root.detail]));
        let mut routes = Vec::new();
        for &(from, label, to) in &links {
            let mut row = row_of[from].unwrap_or_default();
            let mut cells = vec![(column_of[from], row)];
            for column_index in column_of[from] + 1..column_of[to] {
                let text = if cells.len() == 1 { label } else { "" };
                let level_with_target = row_of[to].unwrap_or(columns[column_of[to]].free_row);
                row = columns[column_index].reserve_row(row.max(level_with_target), &[text]);
                cells.push((column_index, row));
            }
            let texts = [&*nodes[to].name, &*nodes[to].detail];
            let row =
                *row_of[to].get_or_insert_with(|| columns[column_of[to]].reserve_row(row, &texts));
            cells.push((column_of[to], row));
            routes.push((label, cells));
        }
        let left = |column_index: usize| {
            MARGIN
                + columns[..column_index]
                    .iter()
                    .map(|column| column.width + COLUMN_GAP)
                    .sum::<usize>()
        };
        let locate = |(column_index, row): (usize, usize)| CellPosition {
            x: left(column_index),
            y: row * ROW_HEIGHT + ROW_HEIGHT / 2,
            width: columns[column_index].width,
        };
        let arrows = routes.into_iter().map(|(label, cells)| {
            let positions: Vec<_> = cells.iter().copied().map(locate).collect();
            (edge_path(&positions), label.to_owned(), locate(cells[1]))
        });
        let boxes = nodes.into_iter().zip(column_of.into_iter().zip(row_of));
        Self {
            width: left(columns.len()) - COLUMN_GAP + MARGIN,
            height: columns
                .iter()
                .map(|column| column.free_row)
                .max()
                .unwrap_or(1)
                * ROW_HEIGHT,
            boxes: boxes
                .map(|(node, (column_index, row))| {
                    (
                        node.clone(),
                        locate((column_index, row.unwrap_or_default())),
                    )
                })
                .collect(),
            arrows: arrows.collect(),
        }
    }
}

/// Returns the SVG path from the right side of the first cell, through the cells between, to the
/// left side of the last.
fn edge_path(positions: &[CellPosition]) -> String {
    let steps = positions.windows(2).enumerate().map(|(index, pair)| {
        let (start, from, CellPosition { x, y, .. }) =
            (pair[0].x + pair[0].width, pair[0].y, &pair[1]);
        let (command, bend) = (if index == 0 { 'M' } else { 'L' }, start + COLUMN_GAP / 3);
        format!(
            "{command}{start} {from}C{} {from} {bend} {y} {x} {y}",
            bend + 6
        )
    });
    steps.collect()
}
