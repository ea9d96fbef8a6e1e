"""Writes turns of the kind that is typed into a chat.

The logs have whole sentences, with no limit, exclusion or choice in them.
"""

from datetime import timedelta
from pathlib import Path

from benchmarks.dialogue.understander.turns import ALL_KINDS, NOW, SLOT_KINDS, Turn, comparable
from ppo_tuner.dialogue.acts import DONT_CARE, Act
from ppo_tuner.dialogue.language.phrases import spaced
from ppo_tuner.dialogue.language.understanding import thesaurus
from ppo_tuner.dialogue.language.understanding.catalogue import WEEKDAY
from ppo_tuner.dialogue.language.understanding.tokens import FUNCTION_WORDS, name_words
from ppo_tuner.dialogue.slots import DATE, NUMBER, TEXT, TIME, TRUTH
from ppo_tuner.storage.documents import read_document

_SENSES = read_document(thesaurus.FILE)["senses"]
_PHRASES = read_document(Path(__file__).with_name("phrases.yml"))
_OPEN_VALUES = {DATE: ["2019-03-01"], TIME: ["09:00"], NUMBER: [*"12345678"]}  # of a detail
_PARTS_OF_DAY = {"12:00": "morning", "17:00": "evening"}  # by their first limit
_UNSAID = "has", "is", "of", "number"  # words of a slot's name


class ChatWriter:
    """Writes about one service. Its labels have `prefix` before each slot."""

    def __init__(self, random, catalogue, prefix):
        self._random, self._catalogue, self._prefix = random, catalogue, prefix
        known = {
            field: list(field.slot.spellings.values()) or _OPEN_VALUES.get(field.kind)
            for field in catalogue.fields
            if field.is_settable and field.kind in (TEXT, DATE, TIME, NUMBER, TRUTH, WEEKDAY)
        }
        self._known = {field: values for field, values in known.items() if values}
        self._fields = list(self._known)

    def _one(self, options):
        return self._random.choice(options.split("|"))

    def _phrase(self, kind):
        return self._one(_PHRASES[kind])

    def _chance(self, chance):
        return self._random.random() < chance

    def _own_senses(self, field):
        return [s for s in field.senses if len(self._catalogue.field_weights.by_term[s]) == 1]

    def _name(self, field):
        """Its own words or, at times, a word of their kin that no other slot has."""
        if (own := self._own_senses(field)) and self._chance(0.3):
            kin = self._random.choice(_SENSES[own[0][1:]].split(", ")[:4])
            if kin not in FUNCTION_WORDS:
                return kin
        words = spaced(field.name).split()
        return " ".join(w for w in words if w not in _UNSAID or self._chance(0.15)) or words[0]

    def _value(self, field, may_be_bare=False):
        """Return a value, and words for it."""
        value = self._random.choice(self._known[field])
        if field.kind in (DATE, WEEKDAY):
            day = NOW + timedelta(ahead := self._random.randrange(7))
            near = ["today", "tomorrow"][ahead : ahead + 1] * 4
            forms = f"{day:%A}", f"{day:%A}", f"{day:%a}", f"{day.day} March", f"{day:%Y-%m-%d}"
            value = f"{day:%Y-%m-%d}" if field.kind == DATE else f"{day:%A}"
            return value, self._random.choice([*forms, *near])
        if field.kind == TIME and field.takes_limits and self._chance(0.15):
            return self._random.choice([*_PARTS_OF_DAY.items()])
        if field.kind == TIME:
            hour = self._random.randrange(9, 20)
            short = f"{(hour - 1) % 12 + 1}"
            forms = [f"{hour}:00", short + ("am" if hour < 12 else "pm"), f"{hour}.00"]
            return f"{hour:02}:00", self._random.choice([*forms, short] if may_be_bare else forms)
        if field.kind == NUMBER:
            if field.slot.is_closed and self._chance(0.2):  # too many people are still people
                value = str(int(field.extent[1]) + self._random.choice([1, 1, 2, 3, 4, 8, 20]))
            said = f"{float(value):g}"
            if {"~price", "~amount"} & {*field.senses}:
                said = self._one("£{}|${}|{} pounds|{} quid|{}|{} euros").format(said)
            others = _PHRASES["counts"].get(said) if "~people" in field.senses else None
            if others and self._chance(0.3):
                return value, self._one(others)
            return value, self._one("1|one") if said == "1" else said
        if not field.slot.is_closed and self._chance(0.06):
            value = "".join(self._one("ka|lor|mi|zu|ben|tha|ro|vik") for _ in range(3)).title()
        if len(words := value.split()) > 2 and self._chance(0.3):
            return value, " ".join(words[: self._random.randint(2, len(words) - 1)])
        synonyms = thesaurus.thesaurus().synonyms.get(thesaurus.key_of(value))
        return value, self._random.choice(synonyms) if synonyms and self._chance(0.4) else value

    def _is_ambiguous(self, field, value):
        rivals = [f for f in self._fields if f is not field and f.kind == field.kind]
        if field.kind != TEXT:
            return bool(rivals)
        holders = [f for f in (field, *rivals) if value.lower() in f.slot.spellings]
        return holders != [field]

    def _form(self, field, is_asked):
        kind = DATE if field.kind == WEEKDAY else field.kind
        is_count = kind == NUMBER and ("~people" in field.senses or field.slot.is_closed)
        if kind != TEXT and not is_count and self._chance(0.7 if kind == NUMBER else 0.4):
            return self._phrase("limits" if kind == NUMBER else "time_limits")
        if is_count and self._chance(0.1):
            return "make it {v}"
        if kind != NUMBER and self._chance(0.22):
            return self._phrase(self._one("exclusions|choices"))
        if is_asked and self._chance(0.6):
            return "{v}"
        by_sense = _PHRASES["by_sense"].get(kind, {})
        if (own := [each for each in field.senses if each in by_sense]) and self._chance(0.7):
            return self._one(by_sense[own[0]])
        if "~people" in field.senses and kind == NUMBER and self._chance(0.6):
            return self._phrase("people")
        return self._one(_PHRASES["plain"][kind])

    def _wish(self, field, is_asked):
        """Return a phrase, and the values that it gives."""
        name = self._name(field)
        if field.is_wish and self._chance(0.1):
            return self._phrase("any" if is_asked else "any_of").format(s=name), [DONT_CARE]
        if field.kind == TRUTH:
            is_wanted = self._chance(0.6)
            said = self._phrase("wanted" if is_wanted else "unwanted").format(s=name)
            return said, [field.slot.by_truth.get(is_wanted, "yes" if is_wanted else "no")]
        form = self._form(field, is_asked)
        may_be_bare = is_asked or not form.startswith(("{v}", "for", "not", "no "))
        (value, said), (other, also) = (self._value(field, may_be_bare) for _ in range(2))
        if said in _PARTS_OF_DAY.values():
            form = self._one("{v}|{v}|in the {v}")
        elif field.kind == NUMBER and " " in said and "~people" in field.senses:
            form = self._one("{v}|for {v}|it's {v}")
        is_told = is_asked or "{s}" in form or "~people" in field.senses or "{!}" in form
        form = form.replace("{!}", "")
        is_told |= "~price" in field.senses and field.kind == NUMBER and self._chance(0.7)
        if not is_told and (self._chance(0.25) or self._is_ambiguous(field, value)):
            form = self._phrase("with_name").replace("{v}", form)
        return form.format(v=said, w=also, s=name, n=self._noun()), [
            value,
            other,
        ] if "{w}" in form else [value]

    def _question(self, field):
        by_sense = _PHRASES["questions_by_sense"]
        own = [sense for sense in self._own_senses(field) if sense in by_sense]
        if own and self._chance(0.4):
            return self._one(by_sense[own[0]])
        kind = "yes_or_no_questions" if field.kind == TRUTH else "questions"
        return self._phrase(kind).format(s=self._name(field), n=self._noun())

    def _noun(self):
        word = " ".join(name_words(self._catalogue.name))
        return word if self._chance(0.2) else word.removesuffix("s").replace("buse", "bus")

    def _said(self, kind, count):
        fields = self._random.sample(self._fields, min(count, len(self._fields)))
        values = [None if kind == "request" else self._value(field)[0] for field in fields]
        name = self._catalogue.name
        return [Act(kind, name, f.name, value) for f, value in zip(fields, values, strict=True)]

    def system_turn(self):
        """One like those of our policies, which say more at once than the logs' system."""
        name, offer = self._catalogue.name, self._said("offer", 3)
        invitation, count = Act("offer_intent", name), Act("inform_count", name, value="3")
        return self._random.choice(
            [
                [], [], [Act("greet"), Act("req_more")], [Act("repeat")],
                self._said("request", 1), self._said("request", 1), self._said("request", 2),
                self._said("request", 3), offer, [count, *offer, invitation], [*offer, invitation],
                [*offer, *self._said("request", 2)], self._said("confirm", 3),
                [*offer, *self._said("confirm", 3)], self._said("confirm", 1),
                [*self._said("confirm", 1), *self._said("request", 2)],
                [Act("notify_failure", name), *self._said("request", 1)],
                [Act("notify_success", name), Act("req_more")],
                [*self._said("inform", 1), invitation],
            ]
        )  # fmt: skip

    def _booking(self, after):
        """Return the act by which a user asks to book, if it is plain which that is."""
        bookings = [each.name for each in self._catalogue.intents if "transaction" in each.traits]
        if len(bookings) != 1 or any(act.kind in ("confirm", "request") for act in after):
            return None
        is_invited = any(act.kind == "offer_intent" for act in after)
        return comparable("affirm_intent" if is_invited else "inform_intent", None, bookings[0])

    def _short_turn(self, after):
        kind, options = self._random.choice([*_PHRASES["short_turns"].items()])
        if kind == "negate_intent":
            is_invited = any(act.kind == "offer_intent" for act in after)
            return self._one(options), *(
                ([(kind, None, None)], ALL_KINDS) if is_invited else ([], SLOT_KINDS)
            )
        if kind != "book":
            return self._one(options), [] if kind == "nothing" else [(kind, None, None)], ALL_KINDS
        booking = self._booking(after)
        return self._one(options), *(([booking], ALL_KINDS) if booking else ([], SLOT_KINDS))

    def _informs(self, field, values):
        return [comparable("inform", self._prefix + field.name, value) for value in values]

    def _wishes(self, after, left_out=None):
        """Return some phrases joined, and their acts."""
        name, others = self._catalogue.name, [f for f in self._fields if f is not left_out]
        asked = [field for field in others if Act("request", name, field.name) in after]
        count = min(self._random.choice([1, 1, 1, 2, 2, 3, 4]), len(others))
        answered = asked[: self._random.randint(1, 3)] if self._chance(0.75) else []
        if not asked and self._chance(0.5):  # a correction
            confirmed = {act.slot for act in after if act.kind == "confirm"}
            answered = [field for field in others if field.name in confirmed][:1]
        fields = [*dict.fromkeys(answered + self._random.sample(others, count))]
        fields = answered if answered and self._chance(0.7) else fields[:count]
        text, acts = "", []
        for field in fields:
            is_rivalled = any(f is not field and f.kind == field.kind for f in asked)
            is_plain = field in asked and (not is_rivalled or field.kind == TEXT)
            said, values = self._wish(field, is_plain)
            waives_all = len(fields) == 1 and is_plain and values == [DONT_CARE]
            for each in [f for f in asked if f.is_wish] if waives_all else [field]:
                acts += self._informs(each, values)
            text += (self._phrase("joins") if text else "") + said
        return text, acts

    def _opening_of_the_service(self):
        """As in "a cheap restaurant in the north"."""
        kinds = [f for f in self._fields if f.kind in (TEXT, TRUTH) and "name" not in f.traits]
        field = self._random.choice(kinds) if kinds and self._chance(0.6) else None
        value, said = self._value(field) if field else (None, "")
        if field and field.kind == TRUTH:
            value, said = field.slot.by_truth.get(True, "yes"), self._name(field)
        elif field and self._is_ambiguous(field, value):
            field, said = None, ""
        text = self._phrase("of_a_service").format(v=f"{said} ".lstrip(), n=self._noun())
        more, acts = self._wishes([], field) if self._chance(0.75) else ("", [])
        return f"{text} {more}", acts + (self._informs(field, [value]) if field else [])

    def _date_and_time(self):
        days, times = ([f for f in self._fields if f.kind == kind] for kind in (DATE, TIME))
        if len(days) != 1 or len(times) != 1:
            return self._wishes([])
        (day, on), (time, at) = self._value(days[0]), self._value(times[0])
        text = self._one("{0} {1}|{0} {1}|{0} at {1}|{1} {0}|{1} on {0}|{0}, after {1}")
        text = f"{on} {at}" if at in _PARTS_OF_DAY.values() else text.format(on, at)
        return text, self._informs(days[0], [day]) + self._informs(times[0], [time])

    def _intent(self, after):
        """Return a wish for an intent in its own words, and its act."""
        intent = self._random.choice(self._catalogue.intents)
        words = name_words(intent.name)
        if "search" in intent.traits:
            words[0] = self._one("find|search for|look for|see")
        if len(words) == 1:
            words.append(f"a {self._noun()}")
        is_invited = "transaction" in intent.traits and any(a.kind == "offer_intent" for a in after)
        act = comparable("affirm_intent" if is_invited else "inform_intent", None, intent.name)
        return self._phrase("intents").format(v=" ".join(words)), [act]

    def turn(self, other):
        """Return a turn, and whether it tells its service. It may follow the writer `other`."""
        after, name, luck = self.system_turn(), self._catalogue.name, self._random.random()
        facts = [field for field in self._catalogue.fields if "fact" in field.traits]
        previous = name if any(act.service for act in after) or self._chance(0.3) else None
        # The logs add these to a wish at will.
        labelled = ALL_KINDS - {"inform_intent", "request_alts", "negate", "affirm_intent"}
        if luck < 0.14:
            text, acts, labelled = self._short_turn(after)
        elif luck < 0.3 and facts and previous:
            fields = self._random.sample(facts, 2 if self._chance(0.2) and facts[1:] else 1)
            text, labelled = self._phrase("joins").join(map(self._question, fields)), ALL_KINDS
            acts = [("request", self._prefix + field.name, None) for field in fields]
            if self._noun() in text and self._chance(0.5):
                after, previous = [], other._catalogue.name
        elif luck < 0.34:
            text, acts = self._date_and_time()
            text = f"{self._phrase('openings').strip()} {text}"
            after = [act for act in after if act.kind != "request"]
        elif luck < 0.4:
            text, acts = self._intent(after)
            labelled = ALL_KINDS - {"select", "negate"}
            return Turn(text, after, previous, name, acts, labelled), True
        elif luck < 0.56:
            if self._chance(0.5):
                after, previous = other.system_turn(), other._catalogue.name
            text, acts = self._opening_of_the_service()
            searches = [each.name for each in self._catalogue.intents if "search" in each.traits]
            if len(searches) == 1 and previous != name:
                acts.append(comparable("inform_intent", None, searches[0]))
                labelled |= {"inform_intent"}
            return Turn(text, after, previous, name, acts, labelled - {"select"}), True
        else:
            text, acts = self._wishes(after)
            if self._chance(0.1) and (booking := self._booking(after)):
                text, labelled = (
                    f"{self._phrase('bookings').strip()} {text}",
                    ALL_KINDS - {"select"},
                )
                acts.append(booking)
            elif acts[0][2] != DONT_CARE:
                if all(
                    self._catalogue.by_name[a[1].removeprefix(self._prefix)].is_wish for a in acts
                ):
                    labelled |= {"affirm_intent"}
                text = f"{self._phrase('openings').strip()} {text}{self._phrase('endings')}"
        return Turn(text.strip(), after, previous, name, acts, labelled), previous is not None
