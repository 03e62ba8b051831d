//! What BFCL's own files leave unsaid. It goes by a question's category, which starts its id.

use super::{Records, Side, label};
use crate::score::ANY_KEY;

impl Records {
    /// Gives the questions that have no answer file their ground truth, and rejects those that the
    /// preset would judge wrongly.
    pub fn apply_bfcl_categories(&mut self) {
        self.update(|records, row| {
            let key = records.side(row, Side::Key).map_or_default(label);
            let answer = if key.trim_start_matches("simple_").starts_with("java") {
                return Err("the preset bfcl does not judge Java or JavaScript".into());
            } else if row.sides[Side::Expected as usize].is_some() {
                return Ok(());
            } else if key.contains("irrelevance") {
                "[]".into()
            } else if key.contains("relevance") {
                format!("{{\"{ANY_KEY}\": true}}")
            } else {
                return Ok(());
            };
            row.sides[Side::Expected as usize] = Some(records.append_json(answer.as_bytes())?);
            Ok(())
        });
    }
}
