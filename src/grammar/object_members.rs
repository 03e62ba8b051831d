//! Reads a call object that is broken, or has more or other members than a name and arguments.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::Reading;
use crate::fault::{Cause, Fault, Status};
use crate::format::JsonBody;
use crate::literal::{self, CALL_DEPTH, Dialect, are_identical, separator_fault, skip_blanks};
use crate::repair::Repairs;
use crate::tape::{Spacing, Tape, Value, View};
use crate::text::{Cursor, Marker, Text, Unit, chars};
use crate::with_units;

/// Other names under which models put a set of arguments.
const ARGUMENT_SETS: [&[u8]; 6] =
    [b"arguments", b"parameters", b"args", b"input", b"params", b"kwargs"];

/// What a key of a call object is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Key {
    Name,
    Arguments,
    /// See [`JsonBody::other_arguments_key`].
    OtherArguments,
    Id,
    /// Any other, which is at this index of the tape.
    Stray(usize),
}

/// A member, with the index of its value on the tape and the value's offset in the text.
#[derive(Clone, Copy, Debug)]
struct Member {
    key: Key,
    value: usize,
    at: usize,
}

fn classify(body: &JsonBody, key: Value) -> Key {
    let is = |known: &Marker| key.text() == Some(known.as_str().into());
    match () {
        () if is(&body.name_key) => Key::Name,
        () if is(&body.arguments_key) => Key::Arguments,
        () if is(&body.other_arguments_key) => Key::OtherArguments,
        () if is(&body.id_key) => Key::Id,
        () => Key::Stray(key.index()),
    }
}

/// Reads the object at the cursor, as far as it can be read.
#[inline(never)]
pub(super) fn read<U: Unit>(body: &JsonBody, call: &mut Reading<U>) -> Result<(), Fault> {
    if !call.cursor.eat_byte(b'{') {
        return Err(call.cursor.fault(Cause::Expected("a JSON object")));
    }
    let mut members = SmallVec::new();
    let read = read_members(body, call, &mut members);
    sort_out(body, call, &members, read)
}

fn read_members<U: Unit>(
    body: &JsonBody,
    call: &mut Reading<U>,
    members: &mut SmallVec<Member, 4>,
) -> Result<(), Fault> {
    while skip_blanks(&mut call.cursor, Dialect::Json) != Some(b'}') {
        let key = read_key(body, call)?;
        let next = skip_blanks(&mut call.cursor, Dialect::Json);
        let (value, at) = (call.tape.next_index(), call.cursor.at);
        let is_arguments = matches!(key, Key::Arguments | Key::OtherArguments);
        let read = if is_arguments && next == Some(b'{') && !call.has_arguments {
            call.read_arguments(Dialect::Json)
        } else {
            call.literals(Dialect::Json).value(CALL_DEPTH)
        };
        call.has_arguments |= is_arguments;
        members.extend((call.tape.next_index() > value).then_some(Member { key, value, at }));
        read?;
        match skip_blanks(&mut call.cursor, Dialect::Json) {
            Some(b'}') => break,
            Some(b',') => call.cursor.at += 1,
            _ => {
                call.lacks_brace = true;
                return Err(separator_fault(&mut call.cursor, b'}'));
            }
        }
        if skip_blanks(&mut call.cursor, Dialect::Json) == Some(b'}') {
            call.attempt.repairs |= Repairs::TRAILING_COMMA;
        }
    }
    call.cursor.at += 1;
    Ok(())
}

/// Reads any key, and its colon.
fn read_key<U: Unit>(body: &JsonBody, call: &mut Reading<U>) -> Result<Key, Fault> {
    let (index, at) = (call.tape.next_index(), call.cursor.at);
    let mut known =
        body.quoted_keys[0].iter().zip([Key::Name, Key::Arguments, Key::OtherArguments, Key::Id]);
    if let Some((_, key)) =
        known.find(|(spelling, _)| !body.name_is_key && call.cursor.eat(*spelling))
    {
        return Ok(key);
    }
    let read = call.literals(Dialect::Json).key();
    if !body.name_is_key && call.tape.next_index() > index {
        let key = classify(body, call.value(index));
        call.has_arguments |= read.is_err() && matches!(key, Key::Arguments | Key::OtherArguments);
        return read.map(|()| key);
    }
    read?;
    if call.has_arguments {
        return Err(Cause::Expected("'}' after the arguments").at(at));
    }
    call.attempt.name = call.value(index).text().filter(|name| !name.is_empty()).map(|_| index);
    Ok(Key::Arguments)
}

/// The members by what they are. Of two with one key, the last counts.
#[derive(Default)]
struct Sorted {
    name: Option<usize>,
    arguments: Option<usize>,
    other_arguments: Option<usize>,
    id: Option<usize>,
    strays: HashMap<Vec<u8>, usize>,
    /// The offset of the first value that differs from an earlier one with its key.
    conflict: Option<usize>,
}

impl Sorted {
    fn add<U: Unit>(&mut self, Member { key, value, at }: Member, call: &Reading<U>) {
        let earlier = match key {
            Key::Name => self.name.replace(value),
            Key::Arguments => self.arguments.replace(value),
            Key::OtherArguments => self.other_arguments.replace(value),
            Key::Id => self.id.replace(value),
            Key::Stray(key) => {
                let key = call.value(key);
                let spelling = key.text().map(|text| text.to_utf8().into_owned());
                self.strays
                    .insert(spelling.unwrap_or_else(|| key.to_json(Spacing::Compact).into()), value)
            }
        };
        if earlier.is_some_and(|earlier| !are_identical(call.value(earlier), call.value(value))) {
            self.conflict.get_or_insert(at);
        }
    }
}

/// Gives the attempt its name, arguments and id, from the `members`.
fn sort_out<U: Unit>(
    body: &JsonBody,
    call: &mut Reading<U>,
    members: &[Member],
    read: Result<(), Fault>,
) -> Result<(), Fault> {
    let Some(&Member { at, .. }) = members.first() else { return read };
    let mut sorted = Sorted { name: call.attempt.name, ..Sorted::default() };
    for &member in members {
        sorted.add(member, call);
    }
    call.attempt.arguments = None;
    unwrap_function(body, call, &mut sorted, at);

    let text = |index: &usize| call.value(*index).text();
    call.attempt.name = sorted.name.filter(|name| text(name).is_some_and(|name| !name.is_empty()));
    call.attempt.id = sorted.id.and_then(|id| match call.value(id).view() {
        View::Str(_) => Some(id),
        View::Int(number) => Some(call.tape.push_text(number.to_string().as_str().into())),
        _ => None,
    });
    let chosen = choose_arguments(body, call, &sorted);
    call.objection = chosen.err().map(|cause| cause.at(call.attempt.span.start));
    match sorted.conflict {
        Some(at) if !call.rules.as_original && (read.is_ok() || call.lacks_brace) => {
            call.lacks_brace = false;
            Err(Cause::RepeatedKey.at(at))
        }
        _ => read,
    }
}

/// Takes the members of OpenAI's `"function": {...}` for the call's own.
fn unwrap_function<U: Unit>(
    body: &JsonBody,
    call: &mut Reading<U>,
    sorted: &mut Sorted,
    at: usize,
) {
    let is_bare = sorted.name.or(sorted.arguments).or(sorted.other_arguments).is_none();
    let Some(function) = sorted.strays.get(&b"function"[..]).map(|&index| call.value(index)) else {
        return;
    };
    // With a description, this is a tool's definition, which models sometimes repeat.
    let Some(members) =
        function.members().filter(|_| is_bare && function.get("description").is_none())
    else {
        return;
    };
    sorted.strays.remove(&b"function"[..]);
    members.for_each(|(key, value)| {
        sorted.add(Member { key: classify(body, key), value: value.index(), at }, call);
    });
    call.has_arguments = sorted.arguments.or(sorted.other_arguments).is_some();
    call.attempt.repairs |= Repairs::FUNCTION_WRAPPER;
}

fn choose_arguments<U: Unit>(
    body: &JsonBody,
    call: &mut Reading<U>,
    sorted: &Sorted,
) -> Result<(), Cause> {
    let is_absent = |index: Option<usize>| index.is_none_or(|index| call.value(index).is_null());
    let (given, second) = if is_absent(sorted.arguments) && sorted.other_arguments.is_some() {
        call.attempt.repairs |= Repairs::PARAMETERS_KEY;
        (sorted.other_arguments, None)
    } else {
        (sorted.arguments, sorted.other_arguments)
    };
    let has_strays = sorted.strays.keys().any(|key| key != b"type");
    let Some(given) = given else {
        return if has_strays {
            Err(Cause::FlatArguments)
        } else {
            stray_parameter(body, call, sorted)
        };
    };
    if has_strays || second.is_some() {
        call.attempt.repairs |= Repairs::EXTRA_KEYS;
    }
    take_as_arguments(given, call)?;
    let differs = |second: usize| {
        !call.value(second).is_null() && !are_identical(call.value(given), call.value(second))
    };
    if second.is_some_and(differs) && !call.rules.as_original {
        return Err(Cause::StrayArgument(body.other_arguments_key.as_str().into()));
    }
    stray_parameter(body, call, sorted)
}

/// Fails if a key beside the arguments was meant to be among them, or holds more of them.
fn stray_parameter<U: Unit>(
    body: &JsonBody,
    call: &Reading<U>,
    sorted: &Sorted,
) -> Result<(), Cause> {
    if call.rules.as_original {
        return Ok(());
    }
    let is_declared =
        |key: &[u8]| call.parameters().is_some_and(|parameters| parameters.names(key));
    let is_passed = |key: &str| {
        call.attempt.arguments.is_some_and(|index| call.value(index).get(key).is_some())
    };
    // Formats that list their calls give each an id of its own.
    let may_be_parameter =
        !call.form.customary.contains(Repairs::SEVERAL_CALLS) && !is_passed(body.id_key.as_str());
    let id = sorted.id.filter(|_| may_be_parameter).map(|id| (body.id_key.as_str().as_bytes(), id));
    let strays = sorted.strays.iter().map(|(key, &value)| (&key[..], value)).chain(id);
    let is_argument = |&(key, value): &(&[u8], usize)| match call.value(value).view() {
        View::Str(text) if key == b"type" && text == "function".into() => false,
        View::Map(members) if ARGUMENT_SETS.contains(&key) && members.len() > 0 => true,
        _ => is_declared(key),
    };
    match strays.filter(is_argument).min_by_key(|&(_, value)| value) {
        Some((key, _)) => Err(Cause::StrayArgument(String::from_utf8_lossy(key).into())),
        None => Ok(()),
    }
}

/// Reads arguments that were given as a string, once.
fn decode_arguments<U: Unit>(text: &[u32], call: &mut Reading<U>) -> Result<usize, Cause> {
    let keys = call.rules.repeated_keys();
    let mut tape = Tape::default();
    let read = literal::read_all(&mut Cursor::new(text, 0), CALL_DEPTH, keys, &mut tape);
    let (index, repairs) = read.map_err(|fault| match fault.cause {
        Cause::RepeatedKey => Cause::RepeatedKey,
        _ if fault.status() == Status::TooDeep => Cause::TooDeep,
        _ => Cause::NotAnObject,
    })?;
    let arguments = tape.value(index, Text::Ucs4(text));
    arguments.members().ok_or(Cause::NotAnObject)?;
    call.attempt.repairs |= repairs | Repairs::ARGUMENTS_STRING;
    Ok(call.tape.push_value(arguments))
}

/// Makes the value at `index`, which stands where the arguments belong, the arguments.
pub(super) fn take_as_arguments<U: Unit>(index: usize, call: &mut Reading<U>) -> Result<(), Cause> {
    call.attempt.arguments = match call.value(index).view() {
        View::Map(_) => Some(index),
        View::Null => None,
        View::Str(text) => {
            let text: Vec<u32> = with_units!(text, units => chars(units).collect());
            Some(decode_arguments(&text, call)?)
        }
        _ => return Err(Cause::NotAnObject),
    };
    Ok(())
}
