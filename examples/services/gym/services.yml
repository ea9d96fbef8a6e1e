# An invented climbing gym: a timetable whose classes fill up.
services:
  class:
    table: timetable.csv
    name: class
    key: [date, start]
    search: [level, date, start, price, teachers, kids_ok]
    at_most: [price]
    several: [teachers]
    capacity: {column: places, detail: people}
    changes: [amend, cancel]
    book:
      people: [1, 2, 3, 4]
      surname: any
    describe: {price: what one place costs}
    synonyms: {level: {beginner: [novice, first time]}}
faq:
  opening_hours: {ask: ["When are you open?"], answer: "From 9 to 9, every day."}
  shoes: {ask: ["Can I hire shoes?"], answer: "Shoes are £3 at the desk."}
