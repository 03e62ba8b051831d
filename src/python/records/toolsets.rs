//! Prepares the tools that records have of their own. That takes Python, so each distinct list is
//! prepared once, and those of a block together.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use pyo3::prelude::*;

use super::Records;
use crate::python::builder::to_object;
use crate::python::settings::Settings;
use crate::python::tools::Prepared;
use crate::records::Side;
use crate::tape::Spacing;

/// Lists are forgotten once their JSON comes to this many bytes.
const MAX_REMEMBERED: usize = 4 << 20;

/// The lists that earlier blocks had.
#[derive(Default)]
pub struct Toolsets(Mutex<Known>);

#[derive(Default)]
struct Known {
    by_json: HashMap<Vec<u8>, Arc<Prepared>>,
    bytes: usize,
}

impl Toolsets {
    /// Gives each record its toolset, and rejects those whose tools cannot be used.
    pub fn assign(&self, py: Python, records: &mut Records, settings: &Settings, path: &str) {
        let Records { block, toolsets } = records;
        let (mut distinct, mut json) = (HashMap::<Vec<u8>, usize>::default(), Vec::new());
        py.detach(|| {
            block.update(|block, row| {
                json.clear();
                let tools = block.side(row, Side::Tools).expect("records with none are rejected");
                tools.write_json(Spacing::Compact, &mut json);
                row.toolset = distinct.get(&json).copied().unwrap_or(distinct.len());
                if row.toolset == distinct.len() {
                    distinct.insert(json.clone(), row.toolset);
                }
                Ok(())
            });
        });
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut lists = vec![(Vec::new(), None); distinct.len()];
        for (json, number) in distinct {
            let known = lock().by_json.get(&json).cloned();
            lists[number] = (json, known);
        }
        block.update(|block, row| {
            let (json, unknown @ None) = &mut lists[row.toolset] else { return Ok(()) };
            let tools = block.side(row, Side::Tools).filter(|tools| !tools.is_null());
            let tools = tools.map(|tools| to_object(py, tools)).transpose();
            let prepared = tools.and_then(|tools| settings.prepare(tools.as_ref()));
            let prepared = prepared.map_err(|error| format!("{path:?}: {}", error.value(py)))?;
            let mut known = lock();
            known.bytes += json.len();
            let prepared = unknown.insert(prepared);
            known.by_json.entry(std::mem::take(json)).or_insert_with(|| prepared.clone());
            Ok(())
        });
        toolsets.extend(lists.into_iter().map(|(_, tools)| tools.unwrap_or_default()));
        let mut known = lock();
        let forgotten = (known.bytes > MAX_REMEMBERED).then(|| std::mem::take(&mut *known));
        // Freeing validators can run Python code, which must not happen under the lock.
        drop((known, forgotten));
    }
}
