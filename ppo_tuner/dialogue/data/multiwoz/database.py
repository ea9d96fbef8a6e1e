"""The seven tables, integer-coded, with an index that makes a query a few ANDs.

The index has a bitmap of the rows for each value of a column. A column of very many values, such
as names, would make it quadratic. Its values share bitmaps, and a query checks the rows it finds.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from ppo_tuner.dialogue.compiled import count_bits, has, kernel, lowest
from ppo_tuner.dialogue.data.multiwoz.ontology import (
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
from ppo_tuner.dialogue.data.multiwoz.values import (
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
_MOST_BITMAPS = 256  # of a column that does not hold times
_SEARCHABLE = CONSTRAINTS & COLUMNS
_MOST_SEARCHABLE = 7  # a hotel's
# Each domain's searchable slots, padded with zeros.
_SEARCH_SLOTS = np.array(
    [(members(slots) + [0] * _MOST_SEARCHABLE)[:_MOST_SEARCHABLE] for slots in _SEARCHABLE]
)


class Database(NamedTuple):
    """The seven tables as arrays of integers, with their index."""

    cells: np.ndarray  # [row of any domain, slot]: a value, EMPTY where the row has none
    start: np.ndarray  # [domain]: its first row in `cells`
    size: np.ndarray  # [domain]: its number of rows
    row_sets: np.ndarray  # [set, word]: one bit a row; set d holds all rows of domain d
    nonempty: np.ndarray  # [set]: whether it holds any row
    set_of: np.ndarray  # [domain, nth searchable slot, value]: the set of rows that fit
    binned: np.ndarray  # [domain]: the slots whose values share sets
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
    row_sets = [_bitmaps(np.zeros(rows, int), 1, words) for rows in size]
    set_of = np.empty((DOMAINS, _MOST_SEARCHABLE, len(lexicon)), np.int32)
    binned = np.zeros(DOMAINS, np.int64)
    for domain, table in enumerate(coded):
        set_of[domain] = domain
        for nth, slot in enumerate(members(_SEARCHABLE[domain])):
            sets, set_of_value = _index_column(slot, table[:, slot], len(lexicon), words)
            set_of[domain, nth] = sum(map(len, row_sets)) + set_of_value
            set_of[domain, nth, [EMPTY, DONT_CARE]] = domain
            binned[domain] |= int(np.count_nonzero(set_of_value) >= len(sets)) << slot
            row_sets.append(sets)
    all_sets = np.concatenate(row_sets)
    return Database(
        np.concatenate(coded),
        np.cumsum(size) - size,
        size,
        all_sets,
        np.asarray(all_sets.any(1)),
        set_of,
        binned,
        int(np.bincount(coded[TRAIN][:, DEPARTURE]).argmax()),
        *lexicon.letters(),
    )


def _code_table(domain: int, rows: Sequence[Mapping[str, str]], lexicon: Lexicon) -> np.ndarray:
    table = np.zeros((len(rows), SLOTS), np.int64)
    for slot in members(COLUMNS[domain]):
        table[:, slot] = [lexicon.add(row.get(SLOT_NAMES[slot], "")) for row in rows]
    return table


def _index_column(
    slot: int, column: np.ndarray, values: int, words: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return sets of rows, and the set that holds those that fit each value.

    Set 0 is for any value that the column lacks. A row without a value fits them all.
    """
    set_of_value = np.zeros(values, np.int32)
    if slot in (LEAVE_AT, ARRIVE_BY):
        minutes = FIRST_LISTED - MIDNIGHT
        set_of_value[MIDNIGHT:FIRST_LISTED] = 1 + np.arange(minutes)
        sets = _bitmaps(set_of_value[column], 1 + minutes, words)
        # A train that leaves later fits too, as does one that arrives earlier.
        by_time = sets[:0:-1] if slot == LEAVE_AT else sets[1:]
        by_time[:] = np.bitwise_or.accumulate(by_time) | sets[0]
        sets[0] = by_time[-1]  # what is not a time constrains nothing
    else:
        listed = np.unique(column)
        set_of_value[listed] = 1 + np.arange(len(listed)) % _MOST_BITMAPS
        own = np.where((column == EMPTY) | (column == UNKNOWN), 0, set_of_value[column])
        sets = _bitmaps(own, 1 + min(len(listed), _MOST_BITMAPS), words)
        sets[1:] |= sets[0]
    return sets, set_of_value


def _bitmaps(set_of_row: np.ndarray, count: int, words: int) -> np.ndarray:
    sets = np.zeros((count, words), np.int64)
    word, bit = np.divmod(np.arange(len(set_of_row)), _WORD)
    np.bitwise_or.at(sets, (set_of_row, word), 1 << bit)
    return sets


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
    """Return one row set for each searchable slot. Kernels cannot build a tuple in a loop."""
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
def _false_matches(db: Database, domain: int, wanted: np.ndarray, word: int, rows: int) -> int:
    """Return those of a word's rows whose value only shares a set with the wanted one."""
    slots, false_matches = db.binned[domain], 0
    while slots:
        slot, slots = lowest(slots), slots & (slots - 1)
        unchecked = 0 if wanted[slot] == EMPTY or wanted[slot] == DONT_CARE else rows
        while unchecked:
            bit, unchecked = lowest(unchecked), unchecked & (unchecked - 1)
            value = cell(db, domain, word * _WORD + bit, slot)
            if value != wanted[slot] and value != EMPTY and value != UNKNOWN:
                false_matches |= 1 << bit
    return false_matches


@kernel
def count_matches(db: Database, domain: int, wanted: np.ndarray) -> int:
    """Count how many rows fit `wanted`, which holds one value a slot."""
    sets, count = _sets(db, domain, wanted), 0
    for word in range(_words(db, domain)):
        count += count_bits(_in_all(db.row_sets, sets, word))
    if db.binned[domain]:  # a test inside the loop above would slow every query
        for word in range(_words(db, domain)):
            rows = _in_all(db.row_sets, sets, word)
            count -= count_bits(_false_matches(db, domain, wanted, word, rows))
    return count


@kernel
def next_match(db: Database, domain: int, wanted: np.ndarray, after: int) -> int:
    """Return the first fitting row past row `after`, or NO_ROW."""
    sets, unseen = _sets(db, domain, wanted), -1 << ((after + 1) % _WORD)
    for word in range((after + 1) // _WORD, _words(db, domain)):
        rows = _in_all(db.row_sets, sets, word) & unseen
        if rows != 0:
            rows &= ~_false_matches(db, domain, wanted, word, rows)
            if rows != 0:
                return word * _WORD + lowest(rows)
        unseen = -1
    return NO_ROW


@kernel
def any_row_has(db: Database, domain: int, slot: int, value: int) -> bool:
    """Say whether this one constraint leaves any row."""
    if not has(_SEARCHABLE[domain], slot):
        return True
    nth = count_bits(_SEARCHABLE[domain] & ((1 << slot) - 1))
    return bool(db.nonempty[db.set_of[domain, nth, value]])
