//! Tries out a format that a user has declared: writes a call in each form, and reads it back.
//!
//! Markers can get in each other's way in more ways than a list of rules could name. One may be
//! taken for a part of a name, two in a row may spell a third, or a form may hide a later one.

use crate::document::Document;
use crate::format::Format;
use crate::format::declaration::{Body, Declaration, Form, Tag};
use crate::grammar::Rules;
use crate::scan::{Start, parse};
use crate::tape::Spacing;

const NAME: &str = "get_tide";
const TEXT: &str = "high water at Cork";
const ARGUMENTS: [(&str, &str); 2] = [("port", "Cork"), ("unit", "m")];

/// Fails if `format` cannot read a call that is written as it says.
pub fn try_out(format: &Format) -> Result<(), String> {
    let (declaration, mut document) = (&format.declaration, Document::default());
    for (index, form) in declaration.calls.iter().enumerate() {
        let (name, arguments) = match &form.body {
            Body::Calls => continue,
            Body::Text(plain) => {
                let is_fixed = !form.routed && form.head.iter().all(|head| !head.contains("{name"));
                (if is_fixed { &*plain.name } else { NAME }, &[(&*plain.key, TEXT)][..])
            }
            _ => (NAME, &ARGUMENTS[..]),
        };
        let text = write(form, declaration);
        parse(text.as_str().into(), Start::Content, &Rules::new(format), &mut document);
        let (tape, source) = (&document.tape, text.as_str().into());
        let outcome = match &document.attempts[..] {
            [] => "It is read as plain text.".into(),
            [call] if let Some(error) = call.error(tape, source) => error,
            [call] => {
                let read = call.arguments.map(|at| tape.value(at, source).to_json(Spacing::Spaced));
                if call.name_text(tape, source) == name.into()
                    && read == Some(object(arguments))
                    && call.repairs.names().all(|repair| form.needs.iter().any(|own| own == repair))
                {
                    continue;
                }
                "It is read as another call, or as a damaged one.".into()
            }
            _ => "It is read as several calls.".into(),
        };
        let problem = format!(
            "the format cannot read its own call {text:?}. {outcome} Choose markers that cannot be \
             taken for each other, or for a part of the name or the arguments"
        );
        return Err(declaration.about_form(index, &problem));
    }
    Ok(())
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn object(members: &[(&str, &str)]) -> String {
    let members = members.iter().map(|(key, value)| format!("{}: {}", quoted(key), quoted(value)));
    format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
}

/// The sample call in this form, in a section if it belongs in one.
fn write(form: &Form, declaration: &Declaration) -> String {
    let open = if form.opening_tag().is_some() { "" } else { &form.open };
    let head = match (&declaration.message, form.head.first()) {
        (Some(header), _) if form.routed => {
            let route = format!(" {}{}{NAME}", header.recipient, header.name_prefix);
            let channel = if header.channel.is_empty() { "" } else { "tools" };
            if header.channel == open {
                format!("{channel}{route}{}", header.body)
            } else {
                format!("{route}{}{channel}{}", header.channel, header.body)
            }
        }
        (_, Some(pattern)) => {
            let named =
                pattern.replace("{name_in_id}", "functions.{name}:0").replace("{name}", NAME);
            named.replace("{id}", "a1").replace("{server}", "sea").replace("{label}", NAME)
        }
        _ => String::new(),
    };

    let section = declaration.sections.first().filter(|_| !form.routed);
    let (before, after) = section.cloned().unwrap_or_default();
    format!("{before}{open}{head}{}{}{}{after}", write_body(form), form.tail, form.close)
}

fn write_body(form: &Form) -> String {
    let each =
        |write: &dyn Fn(&str, &str) -> String| ARGUMENTS.map(|(key, value)| write(key, value));
    match &form.body {
        Body::Json(json) if json.name_is_key => format!("{{\"{NAME}\": {}}}", object(&ARGUMENTS)),
        Body::Json(json) => {
            let [name, arguments, _] = json.keys().map(quoted);
            format!("{{{name}: \"{NAME}\", {arguments}: {}}}", object(&ARGUMENTS))
        }
        Body::Arguments(body) if body.quote.is_empty() => object(&ARGUMENTS),
        Body::Arguments(body) => {
            let members = each(&|key, value| format!("{key}:{0}{value}{0}", body.quote));
            format!("{{{}}}", members.join(","))
        }
        Body::Tagged(body) => {
            let tags =
                each(&|key, value| tagged(&body.key, key, &(body.value_open.clone() + value)));
            let inside = body.after_name.clone() + &tags.concat();
            body.call.as_ref().map_or(inside.clone(), |tag| tagged(tag, NAME, &inside))
        }
        Body::Elements(body) => {
            let elements = each(&|key, value| format!("{0}<{key}>{value}{0}</{key}>", body.prefix));
            tagged(&body.call, NAME, &elements.concat())
        }
        Body::Python(body) => {
            let keywords = each(&|key, value| format!("{key}=\"{value}\"")).join(", ");
            let call = format!("{}{NAME}{}({keywords})", body.name_prefix, body.name_suffix);
            let is_bare = form.customary.iter().any(|repair| repair == "missing_wrapper");
            if is_bare { call } else { format!("[{call}]") }
        }
        Body::Text(_) | Body::Calls => TEXT.into(),
    }
}

fn tagged(Tag { open, attribute, end, close }: &Tag, name: &str, inside: &str) -> String {
    let name = if attribute.is_empty() { name.into() } else { format!(" {attribute}=\"{name}\"") };
    format!("{open}{name}{end}{inside}{close}")
}
