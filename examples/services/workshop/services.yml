# An invented tool hire: a wide table with shared names and empty cells, and no required column.
services:
  tool:
    table: tools.csv
    name: tool
    key: [branch]  # several branches stock the same tool, so a booking gets this too
    search: [branch, kind, maker, power, grade, weight, price]
    at_most: [weight, price]
    book:
      days: [1, 2, 3, 7]
      member: any
    changes: [amend]
  course:  # it only informs
    table: courses.csv
    name: course
    search: [subject, weekday]
