"""Chooses the field that has the responses, from a file's first records."""

# The fields that responses are looked for in. The second lot counts only without the first, or
# beside a field that is as often something else: the prompt, or how a run went.
USUAL_FIELDS = ("response", "completion", "output", "result", "messages")
_RARER_FIELDS = ("responses", "completions", "choices", "conversation", "conversations")
_UNSURE_FIELDS = ("messages", "result")
_CALL_FIELDS = ("tool_calls", "function_call")

FIELDS_TO_LOOK_AT = (*USUAL_FIELDS, *_RARER_FIELDS, *_CALL_FIELDS)


def choose_field(objects: list[dict[str, object]], expected_at: str | None) -> str:
    """The one usual field, or "" for the record itself. Otherwise this raises LookupError."""
    for kinds in (str, list, dict), type(None):
        present = {key for it in objects for key, value in it.items() if isinstance(value, kinds)}
        present.discard(expected_at or "")
        usual = [name for name in USUAL_FIELDS if name in present]
        if all(name in _UNSURE_FIELDS for name in usual):
            usual += [name for name in _RARER_FIELDS if name in present]
        if len(usual) > 1:
            raise LookupError(f"several usual fields ({', '.join(usual)})")
        if usual:
            return usual[0]
    if objects and not all("role" in it for it in objects):
        raise LookupError("none of the usual fields")
    return ""


def field_of_calls(objects: list[dict[str, object]], expected_at: str | None) -> str | None:
    """A field with calls that may have been taken out of the responses, or be ground truth."""
    keys = (key for key in _CALL_FIELDS if key != (expected_at or "").partition(".")[0])
    return next((key for key in keys if any(_has_call(it.get(key)) for it in objects)), None)


def _has_call(value: object) -> bool:
    """Whether a field holds a call or a list of them, as objects or as JSON text."""
    first = value[0] if isinstance(value, list) and value else value
    if isinstance(first, dict):
        return any(first.values())
    return isinstance(first, str) and '"name"' in first
