//! The built-in formats, each compiled when it is first needed. One of them, `auto`, reads the
//! calls of many others, its *members*.

use std::sync::{Arc, LazyLock, OnceLock};

use crate::catalog::{self, AUTO};
use crate::format::declaration::{Declaration, VERSION};
use crate::format::{Format, Scope};
use crate::trial::try_out;

/// The format with this name or alias, or else the message for an unknown one.
pub fn named(name: &str) -> Result<&'static Arc<Format>, String> {
    static COMPILED: LazyLock<Vec<OnceLock<Arc<Format>>>> =
        LazyLock::new(|| catalog::names().map(|_| OnceLock::new()).collect());
    let name = catalog::resolve(name)?;
    let Some(index) = catalog::names().position(|own| own == name) else { return Ok(auto()) };
    Ok(COMPILED[index].get_or_init(|| {
        let declaration = catalog::declaration(name).expect("the name is in the catalog");
        Arc::new(Format::compile(declaration).expect("a built-in format works"))
    }))
}

/// The built-in format with just this declaration, if there is one.
fn declared_as(declaration: &Declaration) -> Option<&'static Arc<Format>> {
    let name = catalog::names().chain([AUTO]).find(|name| *name == declaration.name)?;
    named(name).ok().filter(|own| own.declaration == *declaration)
}

/// Whether `format` is just what its name gives.
pub fn has(format: &Format) -> bool {
    declared_as(&format.declaration).is_some()
}

/// `declaration` compiled and tried out, which a built-in one already is.
pub fn compiled(declaration: Declaration) -> Result<Arc<Format>, String> {
    if let Some(own) = declared_as(&declaration) {
        return Ok(own.clone());
    }
    let format = Format::compile(declaration)?;
    try_out(&format)?;
    Ok(Arc::new(format))
}

/// The format that reads all the others at once.
pub fn auto() -> &'static Arc<Format> {
    static COMPILED: LazyLock<Arc<Format>> = LazyLock::new(|| {
        let own = Declaration {
            version: VERSION,
            name: AUTO.into(),
            pads_calls: true,
            ..Declaration::default()
        };
        Arc::new(Format::of_members(own, &catalog::in_auto().collect::<Vec<_>>(), Scope::Damage))
    });
    &COMPILED
}

/// The name of the format that is used unless another is asked for.
pub const DEFAULT: &str = "hermes";

/// The default format's declaration, with other names for its tag.
pub fn with_tags(tags: &[impl AsRef<str>]) -> Declaration {
    let mut declaration = catalog::declaration(DEFAULT).expect("the default is in the catalog");
    let usual = declaration.calls.swap_remove(0);
    let form = |tag: &str| {
        let mut form = usual.clone();
        (form.open, form.close) = (format!("<{tag}>"), format!("</{tag}>"));
        form
    };
    declaration.calls = tags.iter().map(|tag| form(tag.as_ref())).collect();
    declaration
}
