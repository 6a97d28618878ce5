"""Right-censored times: which of two columns is the time, and which values mark an event."""

import re
from collections.abc import Sequence

import numpy as np

from mkl.arrays import Array, Floats, Indices
from mkl.data.ids import ids_at
from mkl.errors import InputError
from mkl.wording import as_text, listing, quoted

_EVENT = frozenset(["1", "true", "yes", "dead", "deceased", "died", "death", "event"])
_CENSORED = frozenset(["0", "false", "no", "alive", "living", "censored"])
_CODE = re.compile(r"\s*([01])\s*:")  # as cBioPortal writes 1:DECEASED and 0:LIVING
_OPPOSITE = re.compile(r"censor|alive|living", re.IGNORECASE)  # a title under which 1 may be none
_EVENT_TITLES = ("event", "status")
_ENDPOINT = re.compile(
    r"(os|dss|dfs|pfs|rfs|efs|dmfs|dfi|pfi)[\W_]?(time|days|months|years|event|status)"
)

HOW_TO_GIVE = (
    "give y as scikit-survival's structured array, or as a table or dict of the columns time and "
    "event (at the command line, --time COLUMN --event COLUMN)"
)


def are_titles_of_survival(titles: Sequence[str]) -> bool:
    """Whether these two are time, and event or status."""
    return any(sorted(map(str.lower, titles)) == [event, "time"] for event in _EVENT_TITLES)


def other_endpoints(titles: Sequence[str], outcome: Sequence[str]) -> list[int]:
    """The columns whose titles are those of a survival endpoint, but not the `outcome`'s own.

    That is a usual title, such as DFS_MONTHS, or PFI.time with any PFI; or a pair that is titled
    like the outcome's time and event, but for one word.
    """
    lowered = [title.lower() for title in titles]
    usual = {
        word for match in map(_ENDPOINT.fullmatch, lowered) if match for word in match.group(0, 1)
    }
    found = {j for j, title in enumerate(lowered) if title in usual}
    if len(outcome) == 2:
        found.update(_pairs_like(lowered, outcome))
    return [j for j in sorted(found) if lowered[j] not in map(str.lower, outcome)]


def _pairs_like(titles: Sequence[str], outcome: Sequence[str]) -> list[int]:
    """Beside death_day and death_seen, those are relapse_day and relapse_seen."""
    time, event = (re.split(r"([\W_]+)", title.lower()) for title in outcome)
    shared = [word for word in time[::2] if word and word in event]
    if not shared:
        return []
    stems = []
    for words in time, event:
        at = words.index(shared[0])
        pattern = re.escape("".join(words[:at])) + "(.+)" + re.escape("".join(words[at + 1 :]))
        matches = map(re.compile(pattern).fullmatch, titles)
        stems.append({match[1]: j for j, match in enumerate(matches) if match})
    others = (stems[0].keys() & stems[1].keys()) - {shared[0]}
    return sorted(own[stem] for own in stems for stem in others)


def time_first(values: Array, known: Array, titles: Sequence[str]) -> list[int]:
    """The order of two columns: by a title such as time or event, or else by their values.

    The time is then the one column with more than two different values.
    """
    first, second = map(str.lower, titles or ("", ""))
    timed = [first == "time" or second in _EVENT_TITLES, second == "time" or first in _EVENT_TITLES]
    if sum(timed) != 1:
        timed = [len(np.unique(own[has])) > 2 for own, has in zip(values, known, strict=True)]
    if sum(timed) != 1:
        raise InputError(
            f"it is unclear which column of y is the time and which the event; {HOW_TO_GIVE}"
        )
    return [0, 1] if timed[0] else [1, 0]


def as_numbers(
    values: Array, known: Array, event_values: Sequence[str] = (), ids: list[str] | None = None
) -> Floats:
    """(2, N): the times, and 1 for an event or 0 for censoring. A sample has both or neither.

    `event_values` are those that mark an event, if the usual ones are not to.
    """
    if len(halves := np.flatnonzero(known[0] != known[1])):
        has, lacks = ("a time", "event") if known[0, halves[0]] else ("an event status", "time")
        raise InputError(
            f"{_some(halves, ids)} {has} but no {lacks}; fill in the gaps, or leave such samples "
            "out (--missing drop), or leave both blank to keep them as unlabelled"
        )
    rows, numbers = np.flatnonzero(known[0]), np.zeros(values.shape)
    numbers[0, rows] = _times(values[0, rows], rows, ids)
    numbers[1, rows] = _events(values[1, rows], event_values)
    return numbers


def refuse_opposite_title(title: str, cells: Array) -> None:
    """Refuse a column such as "censored", in which a 1 or a yes may mean that there was none."""
    keys = {_key(as_text(cell)) for cell in np.unique(cells).tolist()}
    if _OPPOSITE.search(title) and keys & {"0", "1", "true", "false", "yes", "no"}:
        raise InputError(
            f"the event column is titled {quoted(title)}, so it is unclear which value marks an "
            "event; name it with --event-value (in Python, give a column called event that is True "
            "at an event)"
        )


def require_comparable(time: Floats, event: Array) -> None:
    """Refuse labelled samples whose order says nothing."""
    if not event.any():
        raise InputError(
            f"there are no events: all {len(time):,} labelled samples are censored; check that an "
            "event is 1 or True, or name its value with --event-value"
        )
    first = time[event > 0].min()
    if not ((time > first) | ((time == first) & (event == 0))).any():
        raise InputError(
            f"no sample is known to outlive the first event, at time {first:g}, so no risks can "
            "be compared; check the columns of time and event"
        )


def deviance_residuals(time: Floats, event: Floats, weights: Floats) -> Floats:
    """(N,): how much sooner than expected each sample had its event, on a nearly normal scale.

    The expectation is Nelson and Aalen's cumulative hazard. A sample of weight 0 gets 0.
    """
    places = np.unique(time, return_inverse=True)[1]
    at_risk = np.cumsum(np.bincount(places, weights)[::-1])[::-1]
    hazard = np.cumsum(np.bincount(places, weights * event) / np.where(at_risk > 0, at_risk, 1.0))
    seen = (weights > 0) & (event > 0)
    surplus = np.where(weights > 0, event - hazard[places], 0.0)
    deviance = -2 * (surplus + np.log(np.where(seen, hazard[places], 1.0)))
    return np.sign(surplus) * np.sqrt(np.maximum(deviance, 0))


def _times(cells: Array, rows: Indices, ids: list[str] | None) -> Floats:
    if cells.dtype.kind in "mM":
        raise InputError("the times are dates or durations; give numbers, such as of days")
    try:
        times = cells.astype(float)
    except ValueError as error:
        raise InputError(
            f"the times must be numbers ({error}); give the length of follow-up, such as in days"
        ) from None
    for wrong, what in (times < 0, "a negative time"), (~np.isfinite(times), "no finite time"):
        if wrong.any():
            raise InputError(
                f"{_some(rows[wrong], ids)} {what}, {times[wrong][0]:g}; give the time from the "
                "start of follow-up, or leave such samples out"
            )
    return times


def _events(cells: Array, event_values: Sequence[str]) -> Array:
    distinct, places = np.unique(cells, return_inverse=True)
    texts = list(map(as_text, distinct.tolist()))
    keys = list(map(_key, texts))
    if event_values:
        return np.isin(keys, list(map(_key, event_values)))[places]
    if not _EVENT.union(_CENSORED).issuperset(keys):
        example = texts[-1] if texts[-1].isalnum() else quoted(texts[-1])
        raise InputError(
            f"the event column holds {listing(texts, 6)}, and it is unclear which values mark an "
            f"event; name them, as in --event-value {example} (in Python, give True for an event "
            "and False for censoring)"
        )
    return np.isin(keys, list(_EVENT))[places]


def _key(text: str) -> str:
    """What is left of a value without its spelling: 1.0, " 1" and 1:DECEASED are all 1."""
    if coded := _CODE.match(text):
        return coded[1]
    try:
        return as_text(float(text))
    except ValueError:
        return text.strip().casefold()


def _some(rows: Indices, ids: list[str] | None) -> str:
    first = quoted(ids[0]) if (ids := ids_at(ids, rows[:1])) else f"sample {rows[0]}"
    return f"{first} has" if len(rows) == 1 else f"{first}, like {len(rows) - 1:,} more, has"
