"""A backtracking matcher for Python's regular expressions that counts its steps, as `re` cannot."""

import re
from re import _constants as op
from re import _parser

_CLASSES = {
    getattr(op, f"CATEGORY_{negation}{name}"): re.compile("\\" + (e.upper() if negation else e))
    for name, e in (("DIGIT", "d"), ("SPACE", "s"), ("WORD", "w"))
    for negation in ("", "NOT_")
}
_PLACES = {
    op.AT_BEGINNING: "^",
    op.AT_END: "$",
    op.AT_BEGINNING_STRING: r"\A",
    op.AT_END_STRING: r"\Z",
    op.AT_BOUNDARY: r"\b",
    op.AT_NON_BOUNDARY: r"\B",
}
# A repeat with a stated bound costs no more than this many times the text. It is shrunk, so that
# a short text shows as much.
_SHRUNK_BOUND = 6


class Counter:
    def __init__(self, pattern, *, is_exact=False):
        source = pattern.pattern
        self.source = source.decode("latin-1") if isinstance(source, bytes) else source
        self.tree = _parser.parse(self.source, pattern.flags & ~re.UNICODE)
        self.steps, self._is_exact = 0, is_exact

    def spans(self, text, *, is_anchored=False):
        """As `finditer` gives them, or `match`."""
        self._text, self._groups, at, found = text, {}, 0, []
        while at <= (0 if is_anchored else len(text)):
            end = next(self._sequence(list(self.tree), at, self.tree.state.flags), None)
            found += [] if end is None else [(at, end)]
            at = max(end or 0, at + 1)
        return found

    def _sequence(self, nodes, at, flags):
        if not nodes:
            yield at
            return
        for end in self._node(*nodes[0], at, flags):
            yield from self._sequence(nodes[1:], end, flags)

    def _node(self, kind, value, at, flags):
        self.steps += 1
        if kind is op.BRANCH:
            for each in value[1]:
                yield from self._sequence(list(each), at, flags)
        elif kind is op.SUBPATTERN:
            for end in self._sequence(list(value[3]), at, (flags | value[1]) & ~value[2]):
                self._groups[value[0]] = self._text[at:end]
                yield end
        elif kind in (op.MAX_REPEAT, op.MIN_REPEAT, op.POSSESSIVE_REPEAT):
            least, most, inner = value
            if most != op.MAXREPEAT and not self._is_exact:
                most = min(most, max(least, _SHRUNK_BOUND))
            ends = self._repeat(list(inner), at, flags, least, most, kind is op.MIN_REPEAT)
            for end in ends:
                yield end
                if kind is op.POSSESSIVE_REPEAT:
                    return
        elif kind in (op.ASSERT, op.ASSERT_NOT):
            start = at - value[1].getwidth()[0] * (value[0] < 0)
            ends = self._sequence(list(value[1]), start, flags) if start >= 0 else iter(())
            yield from [at] * ((next(ends, None) is not None) == (kind is op.ASSERT))
        elif kind is op.AT:
            place = re.compile(_PLACES[value], flags & re.MULTILINE)
            yield from [at] * bool(place.match(self._text, at))
        elif kind is op.GROUPREF:
            known = self._groups.get(value, "\0")
            yield from [at + len(known)] * self._text.startswith(known, at)
        elif at < len(self._text):
            letter = self._text[at]
            cases = {letter, letter.swapcase()} if flags & re.IGNORECASE else {letter}
            yield from [at + 1] * _accepts(kind, value, cases, flags)

    def _repeat(self, nodes, at, flags, least, most, is_lazy):
        """With a stack of its own, since a repeat may be longer than Python's."""
        stack = [(at, self._sequence(nodes, at, flags))]
        yield from [at] * (is_lazy and least == 0)
        while stack:
            start, ends = stack[-1]
            end = next(ends, None) if len(stack) <= most else None
            if end is None:
                stack.pop()
                yield from [start] * (not is_lazy and len(stack) >= least)
            elif end > start or len(stack) <= least:
                yield from [end] * (is_lazy and len(stack) >= least)
                stack.append((end, self._sequence(nodes, end, flags)))


def _accepts(kind, value, cases, flags):
    if kind is op.ANY:
        return cases != {"\n"} or bool(flags & re.DOTALL)
    if kind is op.IN:
        is_negated = value[0][0] is op.NEGATE
        return any(_accepts(*each, cases, flags) for each in value[is_negated:]) != is_negated
    if kind is op.CATEGORY:
        return any(map(_CLASSES[value].match, cases))
    if kind is op.RANGE:
        return any(value[0] <= ord(each) <= value[1] for each in cases)
    assert kind in (op.LITERAL, op.NOT_LITERAL), kind
    return (chr(value) in cases) == (kind is op.LITERAL)
