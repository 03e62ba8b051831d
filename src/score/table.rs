//! Scores as Arrow record batches. `docs/scoring.md` gives the columns.

use std::fmt::Write;
use std::sync::Arc;

use arrow_array::builder::{BooleanBuilder, Float64Builder, LargeStringBuilder};
use arrow_array::{ArrayRef, RecordBatch};

use super::{Mistake, Verdict};

/// A record batch in the making.
#[derive(Default)]
pub struct Table {
    ok: BooleanBuilder,
    numbers: [Float64Builder; 4],
    reason: LargeStringBuilder,
    message: LargeStringBuilder,
}

impl Table {
    /// Adds the row of a response, or with no verdict a row of nulls.
    pub fn push(&mut self, verdict: Option<&Verdict>, mistake: Option<&Mistake>) {
        let numbers = verdict.map(|it| [it.value, it.precision(), it.recall(), it.f1()]);
        for (at, column) in self.numbers.iter_mut().enumerate() {
            column.append_option(numbers.map(|numbers| numbers[at]));
        }
        self.ok.append_option(verdict.map(Verdict::is_ok));
        self.reason.append_option(verdict.map(|verdict| verdict.reason().name()));
        if let Some(mistake) = mistake {
            write!(self.message, "{mistake}").expect("a builder takes every write");
        }
        self.message.append_option(verdict.map(|_| ""));
    }

    /// The rows so far.
    pub fn finish(mut self) -> RecordBatch {
        let [value, precision, recall, f1] = self.numbers.map(|mut column| column.finish());
        let columns: [(_, ArrayRef); 7] = [
            ("ok", Arc::new(self.ok.finish())),
            ("value", Arc::new(value)),
            ("precision", Arc::new(precision)),
            ("recall", Arc::new(recall)),
            ("f1", Arc::new(f1)),
            ("reason", Arc::new(self.reason.finish())),
            ("message", Arc::new(self.message.finish())),
        ];
        RecordBatch::try_from_iter_with_nullable(columns.map(|(name, column)| (name, column, true)))
            .expect("the columns are equally long")
    }
}
