"""The blind review of a random sample, and the page of its results."""

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

from aiohttp import web
from msgspec import Meta, Struct, to_builtins
from msgspec.structs import replace

from manyturn.report.review import outline_figures
from manyturn.review import labels, sheets
from manyturn.review.labels import QUALITIES, Label
from manyturn.review.summary import FEWEST_LABELS, Progress, progress_of, review_of
from manyturn.store.reader import Entry
from manyturn.viewer import deciding, labelling
from manyturn.viewer.labelling import LabelForm
from manyturn.viewer.site import (
    ROWS,
    SITE,
    Count,
    Links,
    RunSource,
    download,
    page,
    parse,
    redirect,
    run_of,
    uncached,
    view_of,
)

routes = web.RouteTableDef()


class _Session(Struct, frozen=True, omit_defaults=True):
    """A review's options. Only agent and setting filter it, as scores are corrected by those."""

    reviewer: Annotated[str, Meta(max_length=100)] = ""
    rubric: Literal["grader", "qualities"] = "grader"
    agent: str | None = None
    setting: str | None = None

    def covers(self, entry: Entry | Progress) -> bool:
        return self.agent in (None, entry.agent) and self.setting in (None, entry.setting)

    def has_rated(self, label: Label) -> bool:
        """Whether the label rates the score for this review.

        A rating from outside a review does not. People give those mostly to failures, so passing
        over such scores would bias the sample.
        """
        if self.rubric == "grader":
            return label.blind_rating is not None
        return all(quality in label.ratings for quality in QUALITIES)


class _Item(Struct, frozen=True):
    """Which score a page rates. With no job, it is the first that the reviewer has not seen."""

    job: str = ""
    score: Count = 0
    saved: str = ""
    """The draft that was saved just before, which the browser may now forget."""
    did: str = ""


class _Listing(Struct, frozen=True):
    of: Literal["disagreements", "labels"] = "disagreements"
    start: Count = 0


class _Queue(NamedTuple):
    """The sample in order, and one reviewer's progress through it."""

    entries: Sequence[Entry]
    seen: Sequence[int]
    """The indices of those that are rated or skipped, in order."""

    @classmethod
    def of(cls, sample: Sequence[Entry], saved: Sequence[Label], session: _Session) -> "_Queue":
        own = (label for label in saved if label.is_by(session.reviewer))
        keys = {label.about for label in own if label.skipped or session.has_rated(label)}
        entries = list(filter(session.covers, sample))
        return cls(entries, [at for at, entry in enumerate(entries) if labels.about(entry) in keys])

    @property
    def first_unseen(self) -> int:
        return next((at for at, seen in enumerate(self.seen) if at != seen), len(self.seen))

    def find(self, item: _Item) -> int:
        if not item.job:
            return self.first_unseen
        for at, entry in enumerate(self.entries):
            if (entry.job, entry.place) == (item.job, item.score):
                return at
        raise web.HTTPNotFound(text="That conversation is not in this review.")

    def at(self, index: int | None) -> Entry | None:
        return self.entries[index] if index is not None and index < len(self.entries) else None

    def before(self, index: int) -> Entry | None:
        return self.at(max((at for at in self.seen if at < index), default=None))

    def after(self, index: int) -> Entry | None:
        """Where "Next" leads. It never passes a score that is neither rated nor skipped."""
        later = (at for at in (*self.seen, self.first_unseen) if at > index)
        return self.at(min(later, default=None)) if index in self.seen else None


@routes.get("/{name}/review")
async def review(request: web.Request) -> web.Response:
    if request.match_info["name"] in request.app[SITE].cases:
        return deciding.show_case(request)
    run, session = run_of(request), parse(request.query, _Session)
    loaded, saved = await run.loaded(), await _labels(run)
    progress = progress_of(loaded.sample, saved)
    usual = {"snapshot": loaded.snapshot, "session": session, "fewest": FEWEST_LABELS}
    if not session.reviewer.strip():
        rated = any(not label.is_empty for label in saved)
        return uncached(page(request, "review_start.html", progress=progress, rated=rated, **usual))
    labelling.reviewer_name(session.reviewer)
    item, queue = parse(request.query, _Item), _Queue.of(loaded.sample, saved, session)
    entry = queue.at(index := queue.find(item))
    key = entry and (labels.about(entry), labels.person(session.reviewer))
    own = next((label for label in saved if label.key == key), None)
    response = page(
        request,
        "review.html",
        view=entry and await view_of(run, entry.job, entry.place),
        entry=entry,
        label=own,
        is_rated=bool(own and session.has_rated(own)),
        item=item,
        queue=queue,
        index=index,
        address=lambda entry: _address(run, session, entry),
        progress=[row for row in progress if session.covers(row)],
        tags=labels.TAGS,
        qualities=QUALITIES,
        **usual,
    )
    return uncached(response)


@routes.post("/{name}/review")
async def rate_blind(request: web.Request) -> web.Response:
    if request.match_info["name"] in request.app[SITE].cases:
        return await deciding.decide(request)
    run, form = run_of(request), await request.post()
    fields = parse(form, LabelForm)
    session = replace(parse(request.query, _Session), reviewer=fields.reviewer)
    given, stored = await labelling.read_form(run, form)
    if fields.action == "remove":
        label, did = stored.emptied(), "removed"
    elif fields.action == "skip" or not given.ratings:
        skip = replace(given, ratings={}, skipped=True)
        label, did = labels.edited(stored, skip, {"tag", "note"} & form.keys()), "skipped"
    else:
        label, did = labels.edited(stored, replace(given, sampled=True), form.keys()), "rated"
    labels.replace_labels(run.folder, [label])
    queue = _Queue.of((await run.loaded()).sample, await _labels(run), session)
    saved = str(form.get("draft", ""))[:300]
    onward = _address(run, session, queue.at(queue.first_unseen), saved=saved, did=did)
    return redirect(onward, given.reviewer)


@routes.get("/{name}/review/results")
async def results(request: web.Request) -> web.Response:
    run, listing = run_of(request), parse(request.query, _Listing)
    loaded, saved = await run.loaded(), await _labels(run)
    scores = loaded.snapshot.scores
    summary = review_of(scores.entries, saved)
    lists = {
        "disagreements": summary.disagreements if summary else [],
        "labels": sorted(summary.labels if summary else [], key=lambda label: label.time)[::-1],
    }

    def entry_of(job: str, case: str, turn: int | None) -> Entry:
        """A user's rating of a whole chat leads to its worst score."""
        own = [entry for entry in scores.by_job[job] if entry.unit.case == case]
        return min(own, key=lambda entry: (entry.unit.turn != turn, entry.value or 0))

    response = page(
        request,
        "review_results.html",
        snapshot=loaded.snapshot,
        figures=list(outline_figures(summary)) if summary else [],
        progress=progress_of(loaded.sample, saved),
        fewest=FEWEST_LABELS,
        lists=lists,
        listing=listing,
        size=ROWS,
        entry_of=entry_of,
    )
    return uncached(response)


@routes.get("/{name}/labels.csv")
async def export_labels(request: web.Request) -> web.Response:
    run = run_of(request)
    return download(sheets.labels_to_csv(await _labels(run)), f"{run.name}-labels.csv", "text/csv")


async def _labels(run: RunSource) -> list[Label]:
    return await run.ask(lambda store: labels.read_labels(run.folder, store))


def _address(run: RunSource, session: _Session, entry: Entry | None, **more: object) -> str:
    item = {"job": entry.job, "score": entry.place} if entry else {}
    return Links(run.name).to("review", **to_builtins(session), **item, **more)
