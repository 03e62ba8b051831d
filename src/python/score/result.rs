//! The `Score` class.
//!
//! Writing a message costs more than scoring, and a reward function never reads it. So a score that
//! is not right keeps the *evidence*, from which its message is written when asked for. That is so
//! only for prepared ground truth: to keep any other would cost as much time, and far more memory.

use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use super::helper;
use crate::fault::Status;
use crate::python::export::Recipe;
use crate::python::instance::Instance;
use crate::score::{Call, Method, Reason, Truth, Verdict};
use crate::tape::{Tape, Value};

/// The ground truth of one response.
#[derive(Clone, Copy)]
pub enum Against<'a> {
    Prepared(&'a Arc<Truth>),
    Raw(&'a Truth),
}

impl<'a> Against<'a> {
    #[inline]
    pub fn truth(self) -> &'a Truth {
        match self {
            Self::Prepared(truth) => truth,
            Self::Raw(truth) => truth,
        }
    }
}

const USUAL_STRING_BYTES: usize = 12;

struct Evidence {
    method: Method,
    truth: Arc<Truth>,
    /// A copy of the attempt that the reason is about: its name, and then any arguments.
    attempt: Tape,
    status: Status,
}

/// What a score has beside its verdict.
enum Details {
    Right,
    Message(String),
    Evidence(Box<Evidence>),
    /// A score from a pickle has no counts, but a message and its precision, recall and F1.
    Given(Box<(String, [f64; 3])>),
}

/// How a response's calls compare with the expected ones.
#[pyclass(frozen, module = "tool_call_parser")]
pub struct Score {
    verdict: Verdict,
    details: Details,
}

impl Score {
    /// The score of the attempts of one response.
    #[inline(always)]
    pub fn of(method: &Method, against: Against, given: &[Call]) -> Self {
        let verdict = method.score(against.truth(), given);
        let details = match against {
            _ if verdict.is_ok() => Details::Right,
            Against::Prepared(truth) => {
                let call = verdict.attempt().map(|at| given[at]);
                Details::Evidence(Evidence::new(*method, truth.clone(), call))
            }
            Against::Raw(truth) => {
                Details::Message(method.message(&verdict, truth, |at| given[at]))
            }
        };
        Self { verdict, details }
    }

    /// The score for a verdict that is right.
    #[inline]
    pub fn right(verdict: Verdict) -> Self {
        Self { verdict, details: Details::Right }
    }

    fn shares(&self) -> [f64; 3] {
        match &self.details {
            Details::Given(given) => given.1,
            _ => [self.verdict.precision(), self.verdict.recall(), self.verdict.f1()],
        }
    }
}

impl Instance for Score {
    const HOLDS_OBJECTS: bool = false;

    #[inline]
    fn release(self, _py: Python) {}
}

impl Evidence {
    #[inline(never)]
    fn new(method: Method, truth: Arc<Truth>, call: Option<Call>) -> Box<Self> {
        let attempt = call.map_or_else(Tape::default, |Call { name, arguments, .. }| {
            let tokens = arguments.map_or(0, |map| map.end() - map.index());
            let mut tape =
                Tape::with_capacity(1 + tokens, name.len() + USUAL_STRING_BYTES * tokens);
            tape.push_text(name);
            arguments.map(|map| tape.push_value(map));
            tape
        });
        let status = call.map_or(Status::Ok, |call| call.status);
        Box::new(Self { method, truth, attempt, status })
    }

    fn message(&self, verdict: &Verdict) -> String {
        let value = |index| {
            (index < self.attempt.next_index()).then(|| self.attempt.value(index, "".into()))
        };
        let name = value(0).and_then(Value::text).unwrap_or("".into());
        let call = Call { name, arguments: value(1), status: self.status };
        self.method.message(verdict, &self.truth, |_| call)
    }
}

#[pymethods]
impl Score {
    #[new]
    fn new(
        value: f64,
        precision: f64,
        recall: f64,
        f1: f64,
        reason: &str,
        message: String,
        pairs: Vec<(usize, usize)>,
    ) -> PyResult<Self> {
        let known = Reason::ALL.into_iter().find(|known| known.name() == reason);
        let reason =
            known.ok_or_else(|| PyValueError::new_err(format!("unknown reason {reason:?}")))?;
        let details = Details::Given(Box::new((message, [precision, recall, f1])));
        Ok(Self { verdict: Verdict::given(value, reason, &pairs), details })
    }

    /// The reward: 1 if `ok`, and otherwise partial credit. A preset has its original's range.
    #[getter]
    fn value(&self) -> f64 {
        self.verdict.value
    }

    /// The share of the attempts that match an expected call wholly.
    #[getter]
    fn precision(&self) -> f64 {
        self.shares()[0]
    }

    /// The share of the expected calls that are matched wholly.
    #[getter]
    fn recall(&self) -> f64 {
        self.shares()[1]
    }

    /// The harmonic mean of precision and recall.
    #[getter]
    fn f1(&self) -> f64 {
        self.shares()[2]
    }

    /// Whether the response is right.
    #[getter]
    fn ok(&self) -> bool {
        self.verdict.is_ok()
    }

    /// Why the response got this score, a member of the string enum `Reason`.
    #[getter]
    fn reason(&self, py: Python) -> PyResult<Py<PyAny>> {
        static MEMBERS: PyOnceLock<Vec<Py<PyAny>>> = PyOnceLock::new();
        let members = MEMBERS.get_or_try_init(py, || {
            let class = py.import("tool_call_parser._reason")?.getattr("Reason")?;
            Reason::ALL.iter().map(|it| class.call1((it.name(),)).map(Bound::unbind)).collect()
        })?;
        Ok(members[self.verdict.reason() as usize].clone_ref(py))
    }

    /// Where the response is wrong, what was expected and what was given. Empty if it is right.
    #[getter]
    fn message(&self) -> String {
        match &self.details {
            Details::Right => String::new(),
            Details::Message(message) => message.clone(),
            Details::Evidence(evidence) => evidence.message(&self.verdict),
            Details::Given(given) => given.0.clone(),
        }
    }

    /// The calls that were judged together, as `(attempt, expected)` indices.
    #[getter]
    fn pairs(&self) -> Vec<(usize, usize)> {
        self.verdict.pairs.iter().map(|pair| (pair.attempt, pair.expected)).collect()
    }

    /// Return every field in a dict of plain values.
    fn to_dict<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        helper(intern!(this.py(), "score_to_dict"))?.call1((this,))
    }

    fn __bool__(&self) -> bool {
        self.ok()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Recipe<'py>> {
        let (reason, message) = (self.verdict.reason().name(), self.message());
        let [precision, recall, f1] = self.shares();
        let fields = (self.value(), precision, recall, f1, reason, message, self.pairs());
        Ok((py.get_type::<Self>(), fields.into_pyobject(py)?))
    }

    fn __eq__(&self, py: Python, other: &Self) -> PyResult<bool> {
        self.__reduce__(py)?.1.eq(other.__reduce__(py)?.1)
    }

    fn __repr__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        helper(intern!(this.py(), "score_repr"))?.call1((this,))
    }
}
