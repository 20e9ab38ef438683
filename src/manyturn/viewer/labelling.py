"""A conversation's own page: its labels, the form for one, and saving it as a scenario."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from aiohttp import web
from msgspec import Meta, Struct

from manyturn.core.errors import InputError
from manyturn.engine.imports import is_imported
from manyturn.report.blocks import Block
from manyturn.report.review import outline_review
from manyturn.review import labels, regressions
from manyturn.review.labels import Label
from manyturn.review.summary import review_of
from manyturn.store.reader import Entry, Reader
from manyturn.viewer.site import (
    Count,
    RunSource,
    links_of,
    page,
    parse,
    redirect,
    require_name,
    reviewer_of,
    run_of,
    view_of,
)

routes = web.RouteTableDef()


class LabelForm(Struct, frozen=True):
    job: str = ""
    score: Count = 0
    reviewer: Annotated[str, Meta(max_length=100)] = ""
    tag: str = ""
    note: str = ""
    action: str = ""


class _ScenarioForm(Struct, frozen=True):
    job: str = ""
    score: Count = 0
    check: str = ""
    value: str = ""


def for_overview(folder: Path, store: Reader, entries: Sequence[Entry]) -> list[Block]:
    """The overview's section on human review: a heading, then its blocks. Empty with no labels."""
    review = review_of(entries, labels.read_labels(folder, store))
    return list(outline_review(review)) if review else []


def for_conversation(folder: Path, store: Reader, entry: Entry | None) -> dict[str, object]:
    """The values that `labelling.html` needs on a conversation's page."""
    saved = labels.read_labels(folder, store, entry.job) if entry else []
    own = (label for label in saved if entry and labels.concerns(label, entry))
    scenarios = folder / regressions.FOLDER
    return {
        "labels": [label for label in own if _is_shown(label)],
        "tags": labels.TAGS,
        "qualities": labels.QUALITIES,
        "checks": regressions.CHECKS,
        "regressions": scenarios,
        "play_regressions": f"manyturn run scenarios --data {shlex.quote(str(scenarios))}",
    }


async def read_form(run: RunSource, form: Mapping[str, Any]) -> tuple[Label, Label]:
    """The label that a form gives, and its reviewer's stored one, or else an empty one."""
    fields = parse(form, LabelForm)
    view = await view_of(run, fields.job, fields.score)
    written = {
        "conversation": fields.job,
        "case": view.score.case,
        "turn": view.score.turn,
        "reviewer": reviewer_name(fields.reviewer),
        "ratings": {name: form[name] for name in labels.BY_REVIEWERS if form.get(name)},
        "tag": fields.tag,
        "note": fields.note.replace("\r\n", "\n").strip(),
        "said": view.transcript.text_digest(),
    }
    given = parse(written, Label)
    saved = await run.ask(lambda store: labels.read_labels(run.folder, store, fields.job))
    return given, next((label for label in saved if label.key == given.key), given.emptied())


def reviewer_name(typed: str) -> str:
    if labels.person(name := require_name(typed)) == labels.USER:
        raise InputError(f"The name {name!r} is kept for ratings in imported logs. Give your own.")
    return name


@routes.post("/{name}/labels")
async def save_label(request: web.Request) -> web.Response:
    run, form = run_of(request), await request.post()
    fields = parse(form, LabelForm)
    given, stored = await read_form(run, form)
    if fields.action == "remove":
        label = stored.emptied()
    elif given.is_by(reviewer_of(request)):
        label = labels.edited(stored, given, shown=form.keys())
    else:  # The form was filled in for another name, so its empty fields remove nothing.
        label = labels.amended(stored, given)
    if label.is_empty and stored.is_empty:
        outcome = "nothing"
    else:
        labels.replace_labels(run.folder, [label])
        is_kept = not given.ratings.items() <= label.ratings.items()
        outcome = "removed" if label.is_empty else "kept" if is_kept else "label"
    back = links_of(request).conversation(fields.job, fields.score, saved=outcome)
    return redirect(back, given.reviewer)


@routes.get("/{name}/regressions/preview")
async def preview_regression(request: web.Request) -> web.Response:
    """What "Save scenario" would write with the form as it stands, or why it would not."""
    run, form = run_of(request), parse(request.query, _ScenarioForm)
    try:
        played = await _played(run, form)
        regression = regressions.draft(run.folder, played, form.check, form.value.strip())
    except InputError as error:
        return page(request, "regression.html", regression=None, problem=str(error))
    catches = await regressions.would_catch(played, regression, form.check, form.value.strip())
    return page(request, "regression.html", regression=regression, catches=catches)


@routes.post("/{name}/regressions")
async def save_regression(request: web.Request) -> web.Response:
    run, form = run_of(request), parse(await request.post(), _ScenarioForm)
    played = await _played(run, form)
    regression = regressions.draft(run.folder, played, form.check, form.value.strip())
    regression.save()
    saved = regression.path.name
    raise web.HTTPSeeOther(links_of(request).conversation(form.job, form.score, saved=saved))


def _is_shown(label: Label) -> bool:
    """The page has a line of its own for users' ratings, so a label must say more than that."""
    return bool(label.ratings.keys() - {labels.USER} or label.tag or label.note)


async def _played(run: RunSource, form: _ScenarioForm) -> regressions.Played:
    view = await view_of(run, form.job, form.score)
    if not view.focus:
        raise InputError("This conversation has no reply to check.")
    imported = await run.ask(is_imported)
    return regressions.Played(
        view.transcript, view.score, view.focus, view.guide, view.source, imported
    )
