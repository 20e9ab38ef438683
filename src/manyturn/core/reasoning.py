"""Takes a model's reasoning out of its reply, where the server left it in between marks."""

import re

from manyturn.core.text import lazy_pattern

_WORDS = ("think", "thinking", "thought", "reasoning", "seed:think", "mm:think")
# The marks of the open models that llama.cpp and vLLM can parse: what opens, and what closes.
_MARKS = {
    **{f"<{word}>": f"</{word}>" for word in _WORDS},
    "[THINK]": "[/THINK]",  # Magistral
    "◁think▷": "◁/think▷",  # Kimi
    "<|open|>think<|sep|>": "<|close|>think<|sep|>",  # Kimi
    "<|channel>thought": "<channel|>",  # Gemma
    "<unused94>thought": "<unused95>",  # MedGemma
    "<|channel|>analysis<|message|>": "<|end|>",  # gpt-oss
    "<|think|>": "<|end|>",  # Solar
    "<|START_THINKING|>": "<|END_THINKING|>",  # Command R
    "<|inner_prefix|>": "<|inner_suffix|>",  # Apertus
    "Here are my reasoning steps:": "[BEGIN FINAL RESPONSE]",  # Apriel
    "Here is my thought process:": "Here is my response:",  # Granite
}
_CLOSERS = {opener.lower(): closer for opener, closer in _MARKS.items()}
_OPENER = lazy_pattern("|".join(map(re.escape, _MARKS)), re.IGNORECASE)
# A chat template may open the block itself, and then only its end shows.
_LONE_CLOSER = lazy_pattern(
    "|".join(re.escape(mark) for mark in _MARKS.values() if mark[0] != "H" and mark != "<|end|>"),
    re.IGNORECASE,
)
# What some of those models put around the answer that follows.
_AROUND_ANSWER = lazy_pattern(
    r"<\|(?:start|begin)\|>assistant|<\|channel\|>(?:final|commentary)<\|message\|>"
    r"|<\|(?:content|return|end|START_RESPONSE|END_RESPONSE)\|>|\[END FINAL RESPONSE\]"
    r"|<\|(?:open|close)\|>(?:response|message)<\|sep\|>"
)
_WRAPPED_ANSWER = lazy_pattern(r"<(answer|response)>(.*?)(?:</\1>)?", re.DOTALL)
_MAY_HAVE_MARKS = re.compile(r"[<\[◁]|\A\s*Here ")
_MOST_MARKS = 1000


def split_reasoning(raw: str) -> tuple[str, str]:
    """The visible text, and the reasoning. A mark that is only talked about stays text."""
    if not _MAY_HAVE_MARKS.search(raw):
        return raw, ""
    visible: list[str] = []
    hidden: list[str] = []
    at = 0
    openers = [found for found, _ in zip(_OPENER.finditer(raw), range(_MOST_MARKS), strict=False)]
    first = next((found.start() for found in openers if _opens(raw, found, 0)), len(raw))
    lone = _first_real(_LONE_CLOSER, raw, 0, first)
    line = raw[: lone.start()].rpartition("\n")[2] if lone else ""
    if lone and not _OPENER.search(line):  # With its opener beside it, the pair is talked about.
        hidden, at = [raw[: lone.start()]], lone.end()
    for opener in openers:
        if opener.start() < at or not _opens(raw, opener, at):
            continue
        mark = re.compile(re.escape(_CLOSERS[opener[0].lower()]), re.IGNORECASE)
        closer = _first_real(mark, raw, opener.end(), len(raw)) or mark.search(raw, opener.end())
        if not closer and opener[0][0] in "Hh":  # Those words alone are ordinary prose.
            continue
        # A block that is never closed ran into the token cap.
        visible.append(raw[at : opener.start()])
        hidden.append(raw[opener.end() : closer.start() if closer else None])
        at = closer.end() if closer else len(raw)
    if not hidden and not _AROUND_ANSWER.match(raw):
        return raw, ""
    text = _AROUND_ANSWER.sub("", "".join([*visible, raw[at:]])).strip()
    wrapped = _WRAPPED_ANSWER.fullmatch(text)
    return wrapped[2].strip() if wrapped else text, "\n".join(map(str.strip, hidden)).strip()


def _opens(raw: str, mark: re.Match[str], start: int) -> bool:
    """Whether an opening mark begins a block: at the start of a line, or stuck to a sentence."""
    line = raw[max(start, mark.start() - 200) : mark.start()].rpartition("\n")[2]
    before = _AROUND_ANSWER.sub("", line)
    if mark[0][0] in "Hh":
        return not raw[: mark.start()].strip()
    is_named = re.match(r" (?:tags?|tokens?|blocks?|is|and|marks|opens)\b", raw[mark.end() :][:9])
    placed = not before.strip() or before.rstrip()[-1] in ".!?。"
    return placed and not is_named and not _is_in_code(raw, start, mark.start())


def _first_real(marks: re.Pattern[str], raw: str, start: int, end: int) -> re.Match[str] | None:
    """The first closing mark that ends a block, and is not a word in a sentence or in code."""
    for mark, _ in zip(marks.finditer(raw, start, end), range(_MOST_MARKS), strict=False):
        before, after = raw[max(0, mark.start() - 2) : mark.start()], raw[mark.end() :][:2]
        is_word = re.fullmatch(r"[\w,:>] |.?[(/]", before) and not re.match(
            r"\w| [A-Z]|\n\n", after
        )
        is_word = is_word or (before == ":\n" and not after.startswith("\n\n"))
        is_quoted = re.fullmatch(r"[^`]?[`'\"“‘*]", before) and re.match(r"[`'\"”’*]", after)
        is_named = re.match(r" (?:tags?|tokens?|is|ends|closes)\b", raw[mark.end() :][:8])
        if not (is_word or is_quoted or is_named or _is_in_code(raw, start, mark.start())):
            return mark
    return None


def _is_in_code(raw: str, start: int, position: int) -> bool:
    """Whether a fenced block that opened after `start` is still open here, and closes later."""
    return raw.count("```", start, position) % 2 == 1 and raw.count("```", position) % 2 == 1
