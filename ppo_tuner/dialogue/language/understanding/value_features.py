"""Describes a mention, so that the network can say whether it gives a value."""

from collections.abc import Collection, Iterator

from ppo_tuner.dialogue.language.understanding.catalogue import Field
from ppo_tuner.dialogue.language.understanding.mentions import (
    INDIFFERENT,
    Hit,
    Mention,
)
from ppo_tuner.dialogue.language.understanding.reading import (
    LOOSE,
    Reading,
    described,
    neighbours,
    step,
)
from ppo_tuner.dialogue.language.understanding.tokens import MARKS
from ppo_tuner.dialogue.slots import NUMBER, TEXT, TIME
from ppo_tuner.dialogue.values import folded


def value_features(reading: Reading, mention: Mention) -> Iterator[str]:
    sentence, field, (start, end) = reading.sentence, mention.field, mention[:2]
    yield from ("inform?", f"{mention.kind} as {mention.form}", *described(field))
    yield from neighbours(reading.with_slot(reading.hits.get(field, ())), start, end)
    for name, places in ("before", range(start - 3, start)), ("behind", range(end, end + 2)):
        near = (at for at in places if 0 <= at < len(sentence))
        yield from dict.fromkeys(f"{name} {s}" for at in near for s in sentence.senses[at])
    yield from _nearness(reading, mention)
    yield from _as_an_answer(reading, mention)
    yield from _place(reading, mention)
    yield from _beside_its_rivals(reading, mention)
    words = sentence.words[start:end]
    if mention.kind == NUMBER:
        yield from _size(field, float(mention.value))
    elif mention.kind == TIME and field.hours:
        yield f"{mention.form} known hour {int(mention.value[:2]) in field.hours}"
    elif mention.kind == INDIFFERENT:
        yield from (f"cue {word}" for word in words)
    elif mention.kind == TEXT:
        is_common = all(word in reading.common for word in words)
        yield f"{mention.form} of {min(len(words), 3)}, common {is_common}"
        yield f"capital {sentence.is_capitalised(start)} {not sentence.text[1:].islower()}"
        yield f"mended {any(token.is_mended for token in sentence.tokens[start:end])}"
        yield f"share {step(mention.share, 0.3, 0.45, 0.6, 0.99)} of {min(mention.rivals, 3)}"
        yield f"of service {start in reading.of_service}"
        yield from (f"value {word}" for word in words[:3])


def _size(field: Field, number: float) -> Iterator[str]:
    yield f"size {step(number, 1, 2, 5.01, 10, 25, 100, 1900, 2100)}"
    if field.extent:
        least, most = field.extent
        is_near = least / 2 <= number <= most * 3
        yield f"fits {least <= number <= most} near {is_near} closed {field.slot.is_closed}"


def _takers(reading: Reading, mention: Mention) -> set[Field]:
    """Return the fields that could take its words at least as well."""
    same = (each for each in reading.mentions if each.start == mention.start)
    return {m.field for m in same if m.form not in LOOSE or mention.form in LOOSE}


def _beside_its_rivals(reading: Reading, mention: Mention) -> Iterator[str]:
    """Of `account` and `other_account`, the second needs a word that speaks of it."""
    field, rivals = mention.field, _takers(reading, mention) - {mention.field}
    if not rivals:
        return

    def is_singled_out(own: Field, others: Collection[Field]) -> bool:
        shared = {term for each in others for term in (*each.words, *each.senses)}
        return any(hit.term not in shared for hit in reading.hits.get(own, ()))

    said = is_singled_out(field, rivals), any(is_singled_out(r, [field]) for r in rivals)
    shortest = min(len(rival.words) for rival in rivals)
    needs = [sum("needed" in trait for trait in each.traits) for each in (field, *rivals)]
    yield f"singled out {said} words {step(len(field.words) - shortest, 0, 1)}"
    yield f"singled out {said} needed {step(needs[0] - max(needs[1:]), 0, 1)}"


def _nearness(reading: Reading, mention: Mention) -> Iterator[str]:
    """Describe the words near a value that speak of its slot, and of that slot's rivals."""

    def pull(hit: Hit) -> float:
        gap = max(mention.start - hit.at, hit.at - mention.end + 1)
        return float(hit.weight / gap**0.7) if gap > 0 else 0

    def best(field: Field) -> float:
        return max(map(pull, reading.hits.get(field, ())), default=0)

    rivals = _takers(reading, mention) - {mention.field}
    lead = best(mention.field) - max(map(best, rivals), default=0)
    yield f"pull {step(best(mention.field), 0.01, 0.15, 0.25, 0.4, 0.55, 0.8)}"
    yield f"pull lead {bool(rivals)} {step(lead, -0.4, -0.15, -0.01, 0.01, 0.15, 0.4)}"
    for hit in reading.hits.get(mention.field, ()):
        offset = hit.at - mention.start if hit.at < mention.end else hit.at - mention.end + 1
        if abs(offset) <= 5:
            yield f"slot at {offset} {hit.term[0] == '~'} {step(hit.weight, 0.45, 0.65)}"


def _as_an_answer(reading: Reading, mention: Mention) -> Iterator[str]:
    asked = {act.slot for act in reading.after if act.kind == "request"}
    takers = {field.name for field in _takers(reading, mention)}
    is_asked = mention.field.name in asked
    yield f"asked {is_asked} of {min(len(asked), 2)}, takers {min(len(takers & asked), 2)}"
    yield f"asked {is_asked} {mention.kind} {mention.form}"
    for act in reading.after:
        if act.value and act.slot == mention.field.name:
            yield f"{act.kind} same {folded(act.value) == folded(mention.value)}"
        elif act.value and act.slot and folded(act.value) == folded(mention.value):
            yield "said of another slot"


def _place(reading: Reading, mention: Mention) -> Iterator[str]:
    """The first of two dates tends to be for the first of two slots."""
    alike = [m for m in reading.mentions if m.kind == mention.kind and m.form not in LOOSE]
    starts = sorted({m.start for m in alike if m.field is mention.field} | {mention.start})
    takers = {m.field for m in alike if m.start == mention.start} | {mention.field}
    fields = [field for field in reading.catalogue.fields if field in takers]
    nth = min(starts.index(mention.start), 2), min(len(starts), 3)
    yield f"value {nth} slot {min(fields.index(mention.field), 2), min(len(fields), 3)}"
    around = (m for m in reading.mentions if m.start <= mention.start and mention.end <= m.end)
    longer = {m.form for m in around if m.end - m.start > mention.end - mention.start}
    yield from (f"within {form}" for form in sorted(longer))
    rest = sum(word not in MARKS for word in reading.sentence.words) - (mention.end - mention.start)
    yield f"rest {step(rest, 1, 2, 4)}"
