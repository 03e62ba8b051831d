//! No calls or ground truth make scoring panic, and the default rules keep their promises.

#![no_main]

use tool_call_parser::document::Document;
use tool_call_parser::fault::Status;
use tool_call_parser::scan::{self, Start};
use tool_call_parser::score::{Call, Extent, Method, Reader, Rules, Truth, Verdict};
use tool_call_parser::tape::{Tape, Token, Value};
use tool_call_parser::{builtin, grammar};

const WORDS: [&str; 12] =
    ["", "f", "g", "F ", "Σ", "$any", "$one_of", "optional", "float", "array", "dict", "string"];

/// Makes values from a fuzzer's bytes.
struct Maker<'a> {
    bytes: std::slice::Iter<'a, u8>,
    tape: Tape,
}

impl Maker<'_> {
    fn below(&mut self, limit: usize) -> usize {
        self.bytes.next().map_or(0, |&byte| usize::from(byte) % limit)
    }

    fn word(&mut self) -> usize {
        let word = WORDS[self.below(WORDS.len())];
        self.tape.push_text(word.into())
    }

    fn value(&mut self, depth: usize) -> usize {
        match self.below(if depth < 4 { 11 } else { 9 }) {
            0 => self.tape.push(Token::Null),
            1 => self.tape.push(Token::Bool(true)),
            2 => self.tape.push(Token::Int(1)),
            3 => self.tape.push(Token::Int(i64::MIN)),
            4 => self.tape.push(Token::Float(1.0)),
            5 => self.tape.push(Token::Float(f64::NAN)),
            6 => self.tape.push_big_int(&"9".repeat(400)),
            7 | 8 => self.word(),
            9 => self.list(|maker| maker.value(depth + 1)),
            _ => self.map(|maker| maker.value(depth + 1)),
        }
    }

    fn list(&mut self, mut item: impl FnMut(&mut Self) -> usize) -> usize {
        let (index, count) = (self.tape.open(), self.below(5));
        (0..count).for_each(|_| _ = item(self));
        self.tape.close_list(index, count);
        index
    }

    fn map(&mut self, mut value: impl FnMut(&mut Self) -> usize) -> usize {
        let (first, count) = (self.below(8), self.below(4));
        self.record(&WORDS[first..first + count], |maker, _| value(maker))
    }

    fn record(&mut self, keys: &[&str], mut value: impl FnMut(&mut Self, &str) -> usize) -> usize {
        let index = self.tape.open();
        for &key in keys {
            self.tape.push_text(key.into());
            value(self, key);
        }
        self.tape.close_map(index, keys.len());
        index
    }

    /// A list of `{name: arguments}`.
    fn calls(&mut self, value: impl Fn(&mut Self) -> usize) -> usize {
        self.list(|maker| {
            let name = WORDS[1 + maker.below(2)];
            maker.record(&[name], |maker, _| maker.map(&value))
        })
    }

    /// What stands under `key` in one of BFCL's tools.
    fn tool_part(&mut self, key: &str) -> usize {
        match key {
            "parameters" => self.record(&["properties", "required"], Self::tool_part),
            "properties" => self.map(|maker| maker.record(&["type", "items"], Self::tool_part)),
            "items" => self.record(&["type"], Self::tool_part),
            "required" => self.list(Self::word),
            _ => self.word(),
        }
    }
}

fn calls(list: Value<'_>) -> Vec<Call<'_>> {
    let pairs = list.items().unwrap().flat_map(|call| call.members().unwrap());
    let calls = pairs.map(|(name, arguments)| (name.text().unwrap(), Some(arguments)));
    calls.map(|(name, arguments)| Call { name, arguments, status: Status::Ok }).collect()
}

fn score(method: &Method, truth: &Truth, given: &[Call]) -> Verdict {
    let verdict = method.score(truth, given);
    let message = method.explain(&verdict, truth, |at| given[at]).map(|it| it.to_string());
    assert_eq!(message.is_none(), verdict.is_ok());
    verdict
}

/// Ground truth that is a reply of the parser's is met by that reply, unless it has wildcards. Its
/// spellings give the same verdict, if they give one.
fn check_text(text: &str) {
    let rules = grammar::Rules::new(builtin::named(builtin::DEFAULT).unwrap());
    let (mut truth, mut document) = (Truth::default(), Document::default());
    for method in [Method::Rules(Rules::default()), Method::ToolRl] {
        let reader = Reader::<Value>::new(method, &rules, None);
        let read = reader.read_truth_text(text.into(), &mut truth, &mut document);
        scan::parse(text.into(), Start::Unknown, &rules, &mut document);
        if read.is_ok() {
            let verdict = score(&method, &truth, &Call::all(&document, text.into()));
            let spelled = method.spell(&truth);
            let glance = spelled.and_then(|it| it.recognise(text.into(), Start::Unknown, &rules));
            assert!(glance.is_none_or(|glance| glance == verdict));
            assert!(
                verdict.is_ok() || !text.starts_with("<tool_call>") || text.contains(['$', '\\'])
            );
        }
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check_values(bytes);
    let text = String::from_utf8_lossy(bytes);
    check_text(&text);
    check_text(&format!(r#"<tool_call>{{"name": "f", "arguments": {{"x": {text}}}}}</tool_call>"#));
});

fn check_values(bytes: &[u8]) {
    let mut maker = Maker { bytes: bytes.iter(), tape: Tape::default() };
    let extents = [Extent::Exact, Extent::Superset, Extent::Subset];
    let rules = Rules {
        keeps_order: maker.below(2) == 1,
        calls: extents[maker.below(3)],
        arguments: extents.get(maker.below(4)).copied(),
        tolerance: [0.0, 1.5][maker.below(2)],
        ignores_case: maker.below(2) == 1,
    };
    let lists = [
        maker.calls(|maker| maker.value(0)),
        maker.calls(|maker| maker.value(0)),
        maker.calls(|maker| maker.list(|maker| maker.value(0))),
        maker.list(|maker| maker.record(&["name", "parameters"], Maker::tool_part)),
    ];
    let [given, expected, answer, tools] = lists.map(|index| maker.tape.value(index, "".into()));
    let (mut given, mut expected, mut truth) = (calls(given), calls(expected), Truth::default());

    let (bfcl, parsing) =
        (Method::Bfcl { underscores: false }, grammar::Rules::new(builtin::auto()));
    let reader = Reader::new(bfcl, &parsing, Some(&tools));
    if reader.read_truth(answer, &mut truth, &mut Document::default()).is_ok() {
        score(&bfcl, &truth, &given);
    }
    if truth.set_calls(&Method::ToolRl, &expected).is_ok() {
        assert!((-3.0..=3.0).contains(&score(&Method::ToolRl, &truth, &given).value));
        assert!(score(&Method::ToolRl, &truth, &truth.calls().collect::<Vec<_>>()).is_ok());
    }
    let method = Method::Rules(rules);
    if truth.set_calls(&method, &expected).is_ok() {
        let summary = |it: Verdict| (it.value, it.precision(), it.recall(), it.reason());
        let verdict = score(&method, &truth, &given);
        assert!((0.0..=1.0).contains(&verdict.value));
        assert_eq!(verdict.value >= 1.0, verdict.is_ok());
        if rules.calls == Extent::Exact {
            let share = expected.len() as f64 / given.len() as f64;
            assert!(given.len() <= expected.len() || verdict.value <= share);
        }
        given.reverse();
        expected.reverse();
        truth.set_calls(&method, &expected).unwrap();
        assert_eq!(summary(score(&method, &truth, &given)), summary(verdict));
    }
}
