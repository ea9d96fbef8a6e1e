# Invented services, model-written, so that the network also meets schemas that are tables.
# A column lists its values, or is `dates`, `times` or a range of numbers. The first names the rows.
# All can be searched but those after `facts`.
lesson:
  columns: {title: [Morning Flow, Deep Stretch, Core, Hot Vinyasa, Yin, Breathe], style: [hatha, ashtanga, restorative], difficulty: [beginner, improver, expert], day: dates, time: times, instructor: [Ines, Marco, Tess], fee: [6, 24], mats: [yes, no]}
  facts: {studio: [A, B], spaces: [0, 12]}
  book: {participants: [1, 2, 3], surname: any}
tour:
  columns: {tour: [Old Town Walk, Ghosts, River Cruise, Street Art, Market Tasting], language: [english, french, spanish], date: dates, starts: times, cost: [10, 60], wheelchair: [yes, no], children: [yes, no]}
  facts: {guide: [Lena, Paul], duration: [1, 4], meeting_point: [Clock Tower, Pier]}
  book: {people: [1, 2, 3, 4, 5, 6], name: any, email: email}
haircut:
  columns: {treatment: [Trim, Colour, Blow Dry, Beard, Highlights], stylist: [Ada, Bo, Carmen, Dev], when: dates, slot: times, price: [12, 90]}
  facts: {minutes: [15, 120]}
  book: {full_name: any, phone: phone}
bike:
  columns: {model: [Roadster 3, Hill King, City Glide, Cargo Max], type: [road, mountain, electric, folding], size: [small, medium, large], shop: [Harbour, Uptown, Park Gate], rate: [8, 45], helmet: [yes, no]}
  facts: {gears: [3, 24], deposit: [20, 200]}
  book: {from: date, days: [1, 2, 3, 4, 5], surname: any}
pitch:
  columns: {campsite: [Fern Hollow, Gull Bay, Oak Ridge, The Meadows], region: [north, south, coast, hills], stars: [1, 5], price: [9, 40], dogs: [yes, no], showers: [yes, no]}
  facts: {address: [1 Mill Lane, Cliff Road], phone: [01632 960001, 01632 960002]}
  book: {arrival: date, nights: [1, 2, 3, 4], adults: [1, 2, 3, 4], surname: any}
shuttle:
  columns: {service: [S1, S2, S3, S4, S5], from: [Airport, Northgate, Lakeside, Milton], to: [Airport, Northgate, Lakeside, Milton], date: dates, leaves: times, arrives: times, fare: [4, 30]}
  facts: {stand: [1, 9]}
  book: {passengers: [1, 2, 3, 4, 5]}
show:
  columns: {play: [Hamlet, The Seagull, Noises Off, Cabaret Night], genre: [comedy, drama, musical], date: dates, start: times, venue: [Main Hall, Studio], ticket_price: [10, 55]}
  facts: {director: [R Singh, M Weiss], age_limit: [6, 18]}
  book: {tickets: number, surname: any}
court:
  columns: {court: [Centre Court, Hall 1, Hall 2, Rooftop], sport: [tennis, squash, badminton, padel], weekday: [monday, tuesday, wednesday, thursday, friday, saturday, sunday], hour: times, indoor: [yes, no], charge: [5, 30]}
  facts: {surface: [clay, wood]}
  book: {players: [2, 3, 4], member: any}
tutor:
  columns: {tutor: [Mr Abara, Ms Chen, Dr Olsen, Mrs Patel], subject: [maths, physics, history, piano], level: [primary, secondary, university], mode: [online, in person], rating: [3, 5], hourly_rate: [15, 70]}
  facts: {email: [a@example.org, b@example.org], experience: [1, 30]}
  book: {date: date, time: time, students: [1, 2, 3], name: any}
