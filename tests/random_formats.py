"""Declares formats at random, and writes replies in them."""

from dataclasses import dataclass

from render import dumps, keywords, raw
from tool_call_parser import Format

# Few characters to a script, so that one marker is often the start, end or middle of another.
SCRIPTS = ["<>/|", "@%$", "«»§", "Жя!", "调用【】", "🔧🛠→", "QW<"]
# Markers that are nothing like each other, as a prompt would have them.
BRACKETS = ["<{}>", "[{}]", "«{}»", "【{}】", "@@{}@@", "<|{}|>", "🔧{}🔧", "%{}:"]
WORDS = ["call", "fn", "вызов", "工具", "ARG", "done", "use_tool", "stop", "why", "κλήση"]


# Each grammar takes markers, and gives a form and a function that writes a call's pieces.


def json_object(open, close, *_):
    def write(name, arguments):
        return [open, dumps({"name": name, "arguments": arguments}), close]

    return {"open": open, "close": close}, write


def head(open, close, end, *_):
    form = {"open": open, "head": ["{name}" + end], "body": {"grammar": "arguments"}}
    return form | {"close": close}, lambda name, values: [open, name, end, dumps(values), close]


def python(open, close, *_):
    customary = ["python_literal", "several_calls"]
    form = {"open": open, "body": {"grammar": "python"}, "close": close, "customary": customary}
    return form, lambda name, arguments: [open, f"[{name}({keywords(arguments)})]", close]


def tagged(open, close, end, key_open, key_close, *_):
    def write(name, arguments):
        tags = (
            [key_open, key, end, raw(value), key_close, "\n"] for key, value in arguments.items()
        )
        return [open, name, end, "\n", *(piece for tag in tags for piece in tag), close]

    call = {"open": open, "end": end, "close": close}
    key = {"open": key_open, "end": end, "close": key_close}
    return {"open": open, "body": {"grammar": "tagged", "call": call, "key": key}}, write


def text(open, close, *_):
    body = {"grammar": "text", "key": "text"}
    form = {"open": open, "head": ["{name}:"], "body": body, "close": close}
    return form, lambda name, arguments: [open, name, ":", arguments["text"], close]


@dataclass
class Declared:
    format: Format
    markers: list
    grammar: object
    write: object

    def pieces(self, calls):
        """A reply. Each block has its own line, as two markers in a row could spell a third."""
        think, end_think, end_of_turn = self.markers[:3]
        lines = [
            [think],
            ["hm"],
            [end_think],
            *(self.write(*call) for call in calls),
            [end_of_turn],
        ]
        return [piece for line in lines for piece in [*line, "\n"]]

    def reply(self, calls):
        return "".join(self.pieces(calls))

    def calls(self, random):
        """Calls with different names, whose quoted strings have the format's markers in them."""
        words = ["ebb", "low water", "one\ntwo", "a = b + 1", "Größe"]
        if self.grammar is text:
            return [(name, {"text": random.choice(words)}) for name in ("tide", "wind")]
        if self.grammar is not tagged:
            words += [*self.markers, "".join(self.markers), 'say "it\'s"']

        def value():
            word = random.choice(words)
            return random.choice([word, word, random.randint(0, 99), False, [word, {"in": 2.5}]])

        keys = iter(["port", "days", "unit", "at"])
        return [
            (name, {next(keys): value() for _ in range(random.randint(0, 2))})
            for name in ("tide", "sea.wind")
        ]


def overlapping_markers(random):
    script, markers = random.choice(SCRIPTS), {}
    # An ASCII letter at a marker's edge would be a part of the name or value next to it.
    edge = "|" if script.isascii() and any(map(str.isalpha, script)) else ""
    while len(markers) < 8:
        markers[edge + "".join(random.choices(script, k=random.randint(1, 5))) + edge] = None
    return list(markers)


def distinct_markers(random):
    return list(map(random.choice(BRACKETS).format, random.sample(WORDS, 8)))


def random_format(random, make_markers=overlapping_markers):
    """A format that is accepted. Those that are refused on the way must raise `ValueError`."""
    grammar = random.choice([json_object, head, python, tagged, text])
    for _ in range(10):
        markers = make_markers(random)
        think, end_think, end_of_turn, *own = markers
        form, write = grammar(*own)
        fields = {
            "reasoning": [{"open": think, "close": [end_think]}],
            "end_of_turn": [end_of_turn],
        }
        try:
            format = Format.from_dict({"version": 1, "calls": [form]} | fields)
        except ValueError:
            continue
        return Declared(format, markers, grammar, write)
    raise AssertionError(f"ten formats in a row are refused, the last with {markers}")


def scrambled_format(random, name):
    """A built-in format with a few values changed, if it is still accepted, and pieces of text."""
    declaration = Format.named(name).to_dict()

    def places(value):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield value, key
            if isinstance(item, (dict, list)):
                yield from places(item)

    texts = [holder[key] for holder, key in places(declaration) if isinstance(holder[key], str)]
    texts += [*"{}[]()\"',:=<>a1é潮🌊", "", "", "```", "a b", "\nx", "x\n", "{name}", "aa"]
    for _ in range(random.randint(1, 3)):
        holder, key = random.choice(list(places(declaration)))
        old, new = holder[key], random.choice(texts)
        if isinstance(old, str):
            holder[key] = random.choice([new, new, old[: len(old) // 2], old[1:], old + new])
        elif isinstance(old, bool):
            holder[key] = not old
        elif isinstance(old, list):
            holder[key] = random.choice([[], old[::-1], old * 2, [*old, new]])
    try:
        return Format.from_dict(declaration), [text for text in texts if text]
    except ValueError:
        return None, []
