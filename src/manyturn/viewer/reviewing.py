"""The pages on which people label conversations and review generated cases."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

from aiohttp import web
from msgspec import Meta, Struct

from manyturn.core.errors import InputError
from manyturn.report.reading import read
from manyturn.report.scores import Selection
from manyturn.review import labels, made, regressions, sheets
from manyturn.viewer.site import (
    SITE,
    Count,
    Links,
    RunSource,
    download,
    page,
    parse,
    redirect,
    run_of,
    view_of,
)

routes = web.RouteTableDef()


class _ReviewSession(Struct, frozen=True):
    """A review's options. Only agent and setting filter it, as scores are corrected by those."""

    reviewer: Annotated[str, Meta(max_length=100)] = ""
    rubric: Literal["grader", "qualities"] = "grader"
    agent: str | None = None
    setting: str | None = None


class _LabelForm(Struct, frozen=True):
    job: str = ""
    score: Count = 0
    reviewer: Annotated[str, Meta(max_length=100)] = ""
    tag: str = ""
    note: str = ""
    action: str = ""
    check: str = ""
    value: str = ""
    item: Count = 0
    version: str = ""


@routes.get("/{name}/review")
async def review(request: web.Request) -> web.Response:
    if request.match_info["name"] in request.app[SITE].cases:
        return _made_case(request)
    run, session = run_of(request), parse(request.query, _ReviewSession)
    loaded = await run.loaded()
    saved = await run.ask(lambda store: labels.read_labels(run.folder, store))
    usual = {"snapshot": loaded.snapshot, "session": session}
    if not session.reviewer.strip():
        rated = dict.fromkeys((label.reviewer, label.about) for label in saved if label.ratings)
        counts = Counter(reviewer for reviewer, _ in rated)
        return page(request, "review_start.html", counts=counts, scored=len(loaded.sample), **usual)
    # A conversation that was labelled outside a review still comes up. Those are mostly failures,
    # so a sample without them would not be random.
    asked = labels.GRADER if session.rubric == "grader" else labels.QUALITIES[0]
    own = (label for label in saved if label.is_by(session.reviewer))
    seen = {
        label.about for label in own if label.skipped or (label.sampled and asked in label.ratings)
    }
    pool = [
        entry
        for entry in loaded.sample
        if session.agent in (None, entry.agent) and session.setting in (None, entry.setting)
    ]
    entry = next((entry for entry in pool if labels.about(entry) not in seen), None)
    view = await run.ask(
        lambda store: entry and read(loaded.snapshot, store, entry.job, entry.place)
    )
    return page(
        request,
        "review.html",
        view=view,
        done=sum(labels.about(entry) in seen for entry in pool),
        total=len(pool),
        action=request.path_qs,
        tags=labels.TAGS,
        qualities=labels.QUALITIES,
        **usual,
    )


@routes.post("/{name}/review")
async def label_blind(request: web.Request) -> web.Response:
    if request.match_info["name"] in request.app[SITE].cases:
        return await _decide(request)
    form = await request.post()
    response = redirect(request.path_qs, parse(form, _LabelForm).reviewer)
    await _label(run_of(request), form, sampled=True)
    return response


@routes.post("/{name}/labels")
async def label(request: web.Request) -> web.Response:
    run, form = run_of(request), await request.post()
    fields, links = parse(form, _LabelForm), Links(run.name, parse(request.query, Selection))
    back = links.conversation(fields.job, fields.score, saved="label")
    response = redirect(back, fields.reviewer)
    await _label(run, form, sampled=False)
    return response


@routes.get("/{name}/labels.csv")
async def export_labels(request: web.Request) -> web.Response:
    run = run_of(request)
    saved = await run.ask(lambda store: labels.read_labels(run.folder, store))
    return download(sheets.labels_to_csv(saved), f"{run.name}-labels.csv", "text/csv")


@routes.post("/{name}/regressions")
async def save_regression(request: web.Request) -> web.Response:
    run, form = run_of(request), parse(await request.post(), _LabelForm)
    view = await view_of(run, form.job, form.score)
    expect = [{form.check: form.value}] if form.check in regressions.CHECKS else view.guide.checks
    if not (view.focus and expect):
        raise InputError("Choose a check, and say what the reply must pass.")
    regressions.save_regression(run.folder, view.score.case, view.transcript, view.focus, expect)
    links = Links(run.name, parse(request.query, Selection))
    raise web.HTTPSeeOther(links.conversation(form.job, form.score, saved="regression"))


async def _label(run: RunSource, form: Any, sampled: bool) -> None:
    fields = parse(form, _LabelForm)
    view = await view_of(run, fields.job, fields.score)
    named = () if fields.action == "skip" else (labels.GRADER, *labels.QUALITIES)
    ratings = {name: form[name] for name in named if form.get(name)}
    place = {"conversation": fields.job, "case": view.score.case, "turn": view.score.turn}
    written = {"reviewer": fields.reviewer.strip(), "tag": fields.tag, "note": fields.note.strip()}
    rest = {"ratings": ratings, "sampled": sampled, "said": view.transcript.text_digest()}
    labels.add_labels(run.folder, [parse(place | written | rest, labels.Label)])


def _waiting(cases: Sequence[made.Made]) -> Iterator[int]:
    return (number for number, case in enumerate(cases, 1) if not case.decision)


def _made_case(request: web.Request) -> web.Response:
    cases = made.read_made(request.app[SITE].cases[request.match_info["name"]])
    number = parse(request.query, _LabelForm).item or next(_waiting(cases), 0)
    if number > len(cases):
        raise web.HTTPNotFound(text=f"There are only {len(cases):,} cases.")
    tally = Counter(case.decision or "waiting" for case in cases)
    case = cases[number - 1] if number else None
    return page(request, "made.html", case=case, number=number, total=len(cases), tally=tally)


async def _decide(request: web.Request) -> web.Response:
    name, form = request.match_info["name"], await request.post()
    fields, cases = parse(form, _LabelForm), made.read_made(request.app[SITE].cases[name])
    if not 0 < fields.item <= len(cases) or cases[fields.item - 1].version != fields.version:
        raise InputError("That case has changed since you opened it. Go back, and load it again.")
    later = (number for number in _waiting(cases) if number > fields.item)
    response = redirect(Links(name).to("review", item=next(later, None)), fields.reviewer)
    texts = {key.removeprefix("text."): str(form[key]) for key in form if key.startswith("text.")}
    accept = fields.action != "reject"
    made.decide(cases[fields.item - 1], accept, texts, fields.reviewer.strip(), fields.note)
    return response
