# Three invented services: a timetable, a small table, and one that only books.
services:
  coach:
    table: coaches.csv
    name: coach
    search: [origin, destination, departure, arrival]
    required: [origin, destination]
    at_least: [departure]
    at_most: [arrival]
    book:
      seats: [1, 2, 3, 4]
    changes: [cancel]
  hostel:
    table: hostels.csv
    name: hostel
    search: [town, price, breakfast]
    required: [town]
    at_most: [price]
    book:
      day: [thursday, friday, saturday]
      nights: [1, 2, 3]
      guests: [1, 2, 3, 4]
      surname: any
    changes: [amend, cancel]
  taxi:
    book:
      pickup: any
      time: ["07:00", "08:30", "12:00", "17:30", "22:00"]
      passengers: [1, 2, 3, 4]
    changes: [amend, cancel]
