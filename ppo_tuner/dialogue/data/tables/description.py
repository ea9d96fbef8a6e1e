"""Says how a service was read, for `data check`."""

from collections.abc import Iterator
from datetime import date

from ppo_tuner.common.text import readable
from ppo_tuner.dialogue.acts import CHANGES
from ppo_tuner.dialogue.data.tables.service import Service, shared_names
from ppo_tuner.dialogue.slots import ORDERED, TEXT, Slot, parts_of
from ppo_tuner.dialogue.values import magnitude

_SHOWN = 5  # values of a column


def _some(values: list[str]) -> str:
    shown = ", ".join(readable(value, 30) for value in values[:_SHOWN])
    return f"{shown} and {len(values) - _SHOWN:,} more" if len(values) > _SHOWN else shown


def _content(slot: Slot, values: list[str]) -> str:
    if slot.has_several:
        parts = {part for value in values for part in parts_of(value)}
        return f"several of {_some(sorted(parts, key=str.casefold))}"
    if slot.kind not in ORDERED or not values:
        return _some(sorted(values, key=str.casefold)) or "nothing"
    least, most = (pick(values, key=magnitude).join(slot.unit) for pick in (min, max))
    content = f"{slot.kind} from {least} to {most}"
    if slot.order:
        content += f", written {slot.order}"
    if slot.night_until:
        content += "; before {:02}:{:02} is after midnight".format(
            *divmod(int(slot.night_until), 60)
        )
    return content


def _role(service: Service, place: int) -> str:
    slot = service.slots[place]
    if place in service.searched:
        return (slot.limit or "searched") + (", required" if place in service.required else "")
    if place in service.naming:
        return "name" if place == service.naming[0] else "key"
    return "places left" if slot.name == service.terms.places else "asked about"


def describe(service: Service) -> Iterator[str]:
    rows = (
        f"{service.row_count:,} rows in {service.config.table}" if service.columns else "no table"
    )
    yield f"{service.name}: {rows}"
    width = max(len(slot.name) for slot in service.slots)
    for place, slot in enumerate(service.slots):
        if place in service.details:
            typed = "any value" if slot.kind == TEXT else slot.kind
            role, content = "booking detail", _some(list(slot.spellings.values())) or typed
        else:
            column = service.columns[place]
            role, content = _role(service, place), _content(slot, column.values())
            if empty := column.cells.count(""):
                content += f"; empty in {empty:,}"
        note = f" ({slot.description})" if slot.description else ""
        yield f"  {slot.name:<{width}}  {role:<18}  {content}{note}"
    yield from (
        f"  {column.doubt} It is read as text." for column in service.columns if column.doubt
    )
    if service.other_sheets:
        yield f"  Other sheets, which the key sheet can name: {_some([*service.other_sheets])}."
    if when := service.terms.when:
        yield f"  A row is offered until it begins, by its {' and '.join(when)}."
        days = service.columns[[slot.name for slot in service.slots].index(when[0])].values()
        if max(days) < str(date.today()):
            yield "  Every row is in the past, so chat will offer none."
    if service.skipped:
        yield f"  Left out, as notes, sums or rows with no name: {_some(service.skipped)}."
    if shared := [name[0] for name in shared_names(service)]:
        yield f"  Several rows are named {_some(shared)}."
        if service.books:
            yield "  A booking gets only the name. To tell such rows apart, list a column in key."
    if service.books and service.terms.when and not service.terms.places:
        yield "  No row is ever full. To count its places, name their column in capacity."
    if not service.books:
        yield "  It takes no bookings."
    elif changes := [CHANGES[change] for change in service.config.changes]:
        yield f"  A booking can be {' or '.join(changes)}."
    else:
        yield "  A booking cannot be amended or cancelled. To allow that, list them in changes."
