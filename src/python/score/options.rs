//! The scorer's options, by the names that users write.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::score::{Extent, Method, Rules};

/// An option's name, and what each of its values means.
pub struct Choices<T: 'static>(&'static str, &'static [(&'static str, T)]);

pub const ORDER: Choices<bool> = Choices("order", &[("any", false), ("exact", true)]);
pub const CALLS: Choices<Extent> = Choices(
    "calls",
    &[("exact", Extent::Exact), ("superset", Extent::Superset), ("subset", Extent::Subset)],
);
pub const ARGUMENTS: Choices<Option<Extent>> = Choices(
    "arguments",
    &[
        ("exact", Some(Extent::Exact)),
        ("superset", Some(Extent::Superset)),
        ("subset", Some(Extent::Subset)),
        ("ignore", None),
    ],
);
const PRESETS: Choices<Method> = Choices(
    "the preset",
    &[("bfcl", Method::Bfcl { underscores: false }), ("toolrl", Method::ToolRl)],
);

impl<T: Copy + PartialEq> Choices<T> {
    fn read(&self, given: &str) -> PyResult<T> {
        let Self(option, choices) = self;
        let known = choices.iter().find(|(name, _)| *name == given);
        known.map(|&(_, value)| value).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|(name, _)| format!("{name:?}")).collect();
            PyValueError::new_err(format!("{option} must be {}, not {given:?}", names.join(" or ")))
        })
    }

    pub fn name(&self, value: T) -> Option<&'static str> {
        self.1.iter().find(|(_, known)| *known == value).map(|&(name, _)| name)
    }
}

pub fn rules(
    order: &str,
    calls: &str,
    arguments: &str,
    tolerance: f64,
    normalize: Option<&str>,
) -> PyResult<Rules> {
    if !(0.0..f64::INFINITY).contains(&tolerance) {
        let message = format!("tolerance must be a finite number, 0 or more, not {tolerance}");
        return Err(PyValueError::new_err(message));
    }
    if let Some(other) = normalize.filter(|&name| name != "case") {
        let message = format!("normalize must be None or \"case\", not {other:?}");
        return Err(PyValueError::new_err(message));
    }
    Ok(Rules {
        keeps_order: ORDER.read(order)?,
        calls: CALLS.read(calls)?,
        arguments: ARGUMENTS.read(arguments)?,
        tolerance,
        ignores_case: normalize.is_some(),
    })
}

/// The options that are a choice, each with the name of its value.
pub fn names(rules: &Rules) -> [(&'static str, Option<&'static str>); 3] {
    [
        (ORDER.0, ORDER.name(rules.keeps_order)),
        (CALLS.0, CALLS.name(rules.calls)),
        (ARGUMENTS.0, ARGUMENTS.name(rules.arguments)),
    ]
}

pub fn preset(name: &str, underscores: bool) -> PyResult<Method> {
    match PRESETS.read(name)? {
        Method::Bfcl { .. } => Ok(Method::Bfcl { underscores }),
        _ if underscores => Err(PyValueError::new_err("underscores is for the preset bfcl only")),
        method => Ok(method),
    }
}

/// The preset's name and its `underscores`, or `None` for the default rules.
pub fn preset_of(method: &Method) -> Option<(&'static str, bool)> {
    match *method {
        Method::Bfcl { underscores } => Some(("bfcl", underscores)),
        other => Some((PRESETS.name(other)?, false)),
    }
}
