"""The pages on which people say what they think: of conversations, and of made cases."""

from collections import Counter
from typing import Annotated, Any, Literal

from aiohttp import web
from msgspec import Meta, Struct

from manyturn.core.errors import InputError
from manyturn.report.reading import read
from manyturn.report.scores import Selection
from manyturn.review import labels, made, regressions
from manyturn.review.labels import labels_to_csv
from manyturn.viewer.site import (
    SITE,
    Count,
    Links,
    RunSource,
    download,
    given,
    onward,
    page,
    reading_of,
    run_of,
)

routes = web.RouteTableDef()


class _ReviewSession(Struct, frozen=True):
    """A sample narrows by agent and setting only, since scores are corrected within those."""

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
    run, session = run_of(request), given(request.query, _ReviewSession)
    loaded = await run.loaded()
    said = await run.ask(lambda store: labels.read_history(run.folder, store))
    usual = {"snapshot": loaded.snapshot, "session": session}
    if not session.reviewer.strip():
        counts = Counter(
            name for name, _ in {(it.reviewer, it.about): 0 for it in said if it.ratings}
        )
        return page(request, "review_start.html", counts=counts, scored=len(loaded.sample), **usual)
    # What was labelled on its own page still comes up. Those are mostly failures, and a sample
    # without them would not be random.
    asked = labels.GRADER if session.rubric == "grader" else labels.QUALITIES[0]
    own = (it for it in said if it.sampled and it.reviewer == session.reviewer.strip())
    seen = {it.about for it in own if asked in it.ratings or not it.ratings}
    pool = [
        it
        for it in loaded.sample
        if session.agent in (None, it.agent) and session.setting in (None, it.setting)
    ]
    entry = next((it for it in pool if labels.about(it) not in seen), None)
    reading = await run.ask(
        lambda store: entry and read(loaded.snapshot, store, entry.job, entry.place)
    )
    return page(
        request,
        "review.html",
        reading=reading,
        done=sum(labels.about(it) in seen for it in pool),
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
    response = onward(request.path_qs, given(form, _LabelForm).reviewer)
    await _label(run_of(request), form, sampled=True)
    return response


@routes.post("/{name}/labels")
async def label(request: web.Request) -> web.Response:
    run, form = run_of(request), await request.post()
    fields, links = given(form, _LabelForm), Links(run.name, given(request.query, Selection))
    response = onward(links.conversation(fields.job, fields.score, saved="label"), fields.reviewer)
    await _label(run, form, sampled=False)
    return response


@routes.get("/{name}/labels.csv")
async def export_labels(request: web.Request) -> web.Response:
    run = run_of(request)
    said = await run.ask(lambda store: labels.read_labels(run.folder, store))
    return download(labels_to_csv(said), f"{run.name}-labels.csv", "text/csv")


@routes.post("/{name}/regressions")
async def save_regression(request: web.Request) -> web.Response:
    run, form = run_of(request), given(await request.post(), _LabelForm)
    reading = await reading_of(run, form.job, form.score)
    expect = (
        [{form.check: form.value}] if form.check in regressions.CHECKS else reading.guide.checks
    )
    if not (reading.focus and expect):
        raise InputError("Choose a check, and say what the reply must pass.")
    regressions.save_regression(
        run.folder, reading.score.case, reading.transcript, reading.focus, expect
    )
    links = Links(run.name, given(request.query, Selection))
    raise web.HTTPSeeOther(links.conversation(form.job, form.score, saved="regression"))


async def _label(run: RunSource, form: Any, sampled: bool) -> None:
    fields = given(form, _LabelForm)
    reading = await reading_of(run, fields.job, fields.score)
    named = () if fields.action == "skip" else (labels.GRADER, *labels.QUALITIES)
    ratings = {name: form[name] for name in named if form.get(name)}
    place = {"conversation": fields.job, "case": reading.score.case, "turn": reading.score.turn}
    written = {"reviewer": fields.reviewer.strip(), "tag": fields.tag, "note": fields.note.strip()}
    rest = {"ratings": ratings, "sampled": sampled, "said": reading.transcript.text_digest()}
    labels.add_labels(run.folder, [given(place | written | rest, labels.Label)])


def _made_case(request: web.Request) -> web.Response:
    cases = made.read_made(request.app[SITE].cases[request.match_info["name"]])
    waiting = (number for number, it in enumerate(cases, 1) if not it.decision)
    number = given(request.query, _LabelForm).item or next(waiting, 0)
    if number > len(cases):
        raise web.HTTPNotFound(text=f"There are only {len(cases):,} cases.")
    tally = Counter(it.decision or "waiting" for it in cases)
    case = cases[number - 1] if number else None
    return page(request, "made.html", case=case, number=number, total=len(cases), tally=tally)


async def _decide(request: web.Request) -> web.Response:
    name, form = request.match_info["name"], await request.post()
    fields, cases = given(form, _LabelForm), made.read_made(request.app[SITE].cases[name])
    if not 0 < fields.item <= len(cases) or cases[fields.item - 1].version != fields.version:
        raise InputError("That case has changed since you opened it. Go back, and load it again.")
    later = (
        number for number, it in enumerate(cases, 1) if number > fields.item and not it.decision
    )
    response = onward(Links(name).to("review", item=next(later, None)), fields.reviewer)
    texts = {key.removeprefix("text."): str(form[key]) for key in form if key.startswith("text.")}
    made.decide(
        cases[fields.item - 1],
        fields.action != "reject",
        texts,
        fields.reviewer.strip(),
        fields.note,
    )
    return response
