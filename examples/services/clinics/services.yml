# Sixty invented clinics. docs/services.md explains each key.
services:
  clinic:
    table: clinics.csv
    name: clinic
    search: [specialty, area, fee, rating]
    required: [specialty]
    at_most: [fee]
    at_least: [rating]
    book:
      day: [monday, tuesday, friday]
      patients: [1, 2, 3]
      surname: any
