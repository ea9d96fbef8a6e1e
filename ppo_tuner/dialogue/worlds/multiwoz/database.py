"""The seven tables, integer-coded, with an index that makes a query a few ANDs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from ppo_tuner.dialogue.worlds.compiled import count_bits, has, kernel, lowest
from ppo_tuner.dialogue.worlds.multiwoz.ontology import (
    ARRIVE_BY,
    COLUMNS,
    CONSTRAINTS,
    DEPARTURE,
    DOMAIN_NAMES,
    DOMAINS,
    LEAVE_AT,
    SLOT_NAMES,
    SLOTS,
    TRAIN,
    members,
)
from ppo_tuner.dialogue.worlds.multiwoz.values import (
    DONT_CARE,
    EMPTY,
    FIRST_LISTED,
    MIDNIGHT,
    UNKNOWN,
    Lexicon,
)

# Rows by domain name; a row maps slot names to text.
Tables: TypeAlias = Mapping[str, Sequence[Mapping[str, str]]]

NO_ROW = -1
_WORD = 64
_SEARCHABLE = CONSTRAINTS & COLUMNS
_MOST_SEARCHABLE = 7  # a hotel's
# Each domain's searchable slots, padded with zeros.
_SEARCH_SLOTS = np.array(
    [(members(slots) + [0] * _MOST_SEARCHABLE)[:_MOST_SEARCHABLE] for slots in _SEARCHABLE]
)


class Database(NamedTuple):
    cells: np.ndarray  # [row of any domain, slot]: a value, EMPTY where the row has none
    start: np.ndarray  # [domain]: its first row in `cells`
    size: np.ndarray  # [domain]: its number of rows
    row_sets: np.ndarray  # [set, word]: one bit a row; set d holds all rows of domain d
    inhabited: np.ndarray  # [set]: whether it holds any row
    set_of: np.ndarray  # [domain, nth searchable slot, value]: the set of rows that fit
    home_station: int  # the town's own, from which most trains leave
    letters: np.ndarray  # the values' texts, for fuzzy matching
    letters_start: np.ndarray  # [value]


def build_database(tables: Tables, lexicon: Lexicon) -> Database:
    """Code the tables, adding their values to `lexicon`."""
    coded = [
        _code_table(domain, tables[DOMAIN_NAMES[domain]], lexicon) for domain in range(DOMAINS)
    ]
    size = np.array([len(table) for table in coded])
    words = -(-size.max() // _WORD)
    row_sets = [_pack(np.ones((1, rows), bool), words) for rows in size]
    set_of = np.empty((DOMAINS, _MOST_SEARCHABLE, len(lexicon)), np.int32)
    for domain, table in enumerate(coded):
        set_of[domain] = domain
        for nth, slot in enumerate(members(_SEARCHABLE[domain])):
            fitting, group_of_value = _index_column(slot, table[:, slot], len(lexicon))
            set_of[domain, nth] = sum(map(len, row_sets)) + group_of_value
            set_of[domain, nth, [EMPTY, DONT_CARE]] = domain
            row_sets.append(_pack(fitting, words))
    return Database(
        np.concatenate(coded),
        np.cumsum(size) - size,
        size,
        np.concatenate(row_sets),
        np.asarray(np.concatenate(row_sets).any(1)),
        set_of,
        int(np.bincount(coded[TRAIN][:, DEPARTURE]).argmax()),
        *lexicon.letters(),
    )


def _code_table(domain: int, rows: Sequence[Mapping[str, str]], lexicon: Lexicon) -> np.ndarray:
    table = np.zeros((len(rows), SLOTS), np.int64)
    for slot in members(COLUMNS[domain]):
        table[:, slot] = [lexicon.add(row.get(SLOT_NAMES[slot], "")) for row in rows]
    return table


def _index_column(slot: int, column: np.ndarray, values: int) -> tuple[np.ndarray, np.ndarray]:
    """Which rows fit each group of values, and each value's group. Group 0 is "any other"."""
    if slot in (LEAVE_AT, ARRIVE_BY):
        listed = np.arange(MIDNIGHT, FIRST_LISTED)
        fits = column >= listed[:, None] if slot == LEAVE_AT else column <= listed[:, None]
        fits |= (column < MIDNIGHT) | (column >= FIRST_LISTED)
        other = np.ones(len(column), bool)  # what is not a time constrains nothing
    else:
        listed = np.unique(column)
        other = (column == EMPTY) | (column == UNKNOWN)
        fits = (column == listed[:, None]) | other
    group_of_value = np.zeros(values, np.int32)
    group_of_value[listed] = np.arange(1, len(listed) + 1)
    return np.vstack([other, fits]), group_of_value


def _pack(fitting: np.ndarray, words: int) -> np.ndarray:
    padded = np.pad(fitting, ((0, 0), (0, words * _WORD - fitting.shape[1])))
    return np.packbits(padded, axis=1, bitorder="little").view("<i8")


@kernel
def cell(db: Database, domain: int, row: int, slot: int) -> int:
    value: int = db.cells[db.start[domain] + row, slot]
    return value


@kernel
def _words(db: Database, domain: int) -> int:
    words: int = (db.size[domain] + _WORD - 1) // _WORD
    return words


@kernel
def _set(db: Database, domain: int, wanted: np.ndarray, nth: int) -> int:
    rows: int = db.set_of[domain, nth, wanted[_SEARCH_SLOTS[domain, nth]]]
    return rows


@kernel
def _sets(db: Database, domain: int, wanted: np.ndarray) -> tuple[int, ...]:
    """One row set for each searchable slot. Kernels cannot build a tuple in a loop."""
    return (
        _set(db, domain, wanted, 0),
        _set(db, domain, wanted, 1),
        _set(db, domain, wanted, 2),
        _set(db, domain, wanted, 3),
        _set(db, domain, wanted, 4),
        _set(db, domain, wanted, 5),
        _set(db, domain, wanted, 6),
    )


@kernel
def _in_all(row_sets: np.ndarray, sets: tuple[int, ...], word: int) -> int:
    rows = -1
    for nth in range(_MOST_SEARCHABLE):
        rows &= row_sets[np.uint32(sets[nth]), word]  # unsigned: no test for a negative index
    return rows


@kernel
def count_matches(db: Database, domain: int, wanted: np.ndarray) -> int:
    """How many rows fit `wanted`, which holds one value a slot."""
    sets, count = _sets(db, domain, wanted), 0
    for word in range(_words(db, domain)):
        count += count_bits(_in_all(db.row_sets, sets, word))
    return count


@kernel
def next_match(db: Database, domain: int, wanted: np.ndarray, after: int) -> int:
    """The first fitting row past row `after`, or NO_ROW."""
    sets, unseen = _sets(db, domain, wanted), -1 << ((after + 1) % _WORD)
    for word in range((after + 1) // _WORD, _words(db, domain)):
        rows = _in_all(db.row_sets, sets, word) & unseen
        if rows != 0:
            return word * _WORD + lowest(rows)
        unseen = -1
    return NO_ROW


@kernel
def any_row_has(db: Database, domain: int, slot: int, value: int) -> bool:
    """Whether this one constraint leaves any row."""
    if not has(_SEARCHABLE[domain], slot):
        return True
    nth = count_bits(_SEARCHABLE[domain] & ((1 << slot) - 1))
    return bool(db.inhabited[db.set_of[domain, nth, value]])
