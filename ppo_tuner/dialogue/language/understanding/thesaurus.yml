# Model-written. Each line lists words and two-word phrases that belong together.

# What slots, intents and services are about. A word may have several senses.
senses:
  price: price, how much, cost, fee, fare, charge, rate, pay, much, expensive, pricey, costly, cheap, rent, tariff, budget, pound, dollar, euro, buck, quid, £, $, €, pricerange, priced, free, spend, damage, total
  amount: amount, sum, money, dollar, buck, pound, euro, $, £, €, fund
  balance: balance, how much, left, remaining
  deposit: deposit, upfront, security, down payment
  address: address, located, location, where, street, whereabouts, situated, direction, find them
  postcode: postcode, post code, postal, zip, zipcode
  phone: phone, telephone, call, contact, mobile, tel, reach, ring, cell, their number, its number
  email: email, e mail, mail
  website: website, site, url, web, link, online
  area: area, part, side, district, neighbourhood, neighborhood, region, zone, location, where, section, near
  city: city, town, location, where, area, place, branch, village
  venue: venue, location, where, theater, theatre, cinema, hall, room, studio, held, branch, shop, store
  stop: station, airport, terminal, bay, platform, gate, stand
  origin: origin, from, departure, depart, leave, leaving, start, pickup, pick, outbound, begin, check in, checking in, collect, set off, source, take off, onward
  destination: destination, to, arrive, arrival, going, heading, headed, reach, land, dropoff, drop, get there, gets in, bound
  end: end, finish, until, till, return, back, inbound, dropoff, drop, check out, checking out, checkout, close
  date: date, day, when, weekday
  time: time, when, hour, oclock, start, begin, early, late
  duration: duration, long, length, last, take, travel time, minute, runtime, journey time
  stay: stay, night, day, week, long
  wait: wait, soon, long, eta
  people: people, person, guest, adult, party, group, passenger, traveler, traveller, rider, seat, ticket, place, spot, space, of us, patient, participant, attendee, visitor, diner, pax, table for, climber, player, student, head, folk
  vacancy: place, space, spot, seat, left, available, availability, capacity, full, vacancy, room for
  children: child, children, kid, family, junior, toddler, baby, son, daughter, minor
  age: age, old, year
  birth: born, birth, birthday, dob
  room: room, suite
  bed: bed, bedroom, br
  bath: bath, bathroom, restroom, toilet, shower
  rating: rating, rated, star, review, score, rank, how good, reputation, quality
  level: level, difficulty, grade, experience, ability, hard, difficult, standard, skill
  kind: type, kind, category, sort, genre, style, variety, subcategory, specialty, speciality, specialise, specialize, subject, topic, class, model
  food: food, cuisine, dish, serve, eat, menu, cooking, meal
  staff: teacher, teach, instructor, tutor, coach, trainer, leader, lead, guide, host, staff, who, taught, run by, therapist, stylist, practitioner, doctor
  artist: artist, singer, band, who, sing, sang, performer, musician, author, writer, wrote
  director: director, directed, who, filmmaker
  actor: actor, actress, who, starring, cast, acted, acting, featuring
  maker: maker, brand, make, made, manufacturer, company, airline, carrier, operator
  name: name, called, title, named
  surname: surname, last name, family name, name
  number: id, number, code
  member: member, membership, customer, client
  recipient: recipient, receiver, payee, to, their, his, her
  year: year, released, when, came out, come out
  weight: weight, weigh, heavy, light, kg, kilo, kilogram, lb, gram
  size: size, big, large, small, sized
  distance: distance, far, mile, km, kilometre
  colour: colour, color
  power: power, powered, run on, fuel
  internet: internet, wifi, wi fi, wireless, broadband
  parking: parking, park, garage, car park
  pets: pet, dog, cat, animal
  breakfast: breakfast, morning meal
  alcohol: alcohol, alcoholic, liquor, drink, wine, beer, bar, cocktail, booze
  music: music, band, song, tune, track
  vegetarian: vegetarian, veggie, vegan, meat
  outdoors: outdoor, outside, patio, terrace, garden, open air
  access: wheelchair, accessible, disabled, step free, access
  smoking: smoking, smoke, smoker, cigarette
  laundry: laundry, wash, washer, clothes
  furniture: furnished, furniture
  delivery: delivery, deliver, shipping, ship, send
  refund: refundable, refund, money back
  changes: transfer, stop, layover, change, connection, direct, nonstop, stopover
  entry: entry, entrance, admission, get in, enter
  luggage: bag, baggage, luggage, suitcase
  subtitles: subtitle, caption, sub
  shared: shared, share, pool, carpool
  temperature: temperature, hot, cold, warm, degree
  rain: precipitation, rain, rainy, wet
  wind: wind, windy, breeze
  humidity: humidity, humid
  language: language, speak, spoken
  opening: open, opening, close, closing, closed, shut, hours
  hire: hire, rent, rental, borrow, lend, loan
  gear: equipment, gear, kit
  clothing: wear, clothes, clothing, dress
  payment: pay, payment, card, cash
  discount: discount, concession, deal, reduction, voucher
  search: search, find, look, lookup, browse, show, list, suggest, recommend, check, get, available, see
  book: book, booking, reserve, reservation, buy, purchase, schedule, order, sign up, sign me, sign us, me down, us down, me in, us in, enrol, enroll, register, appointment, add, set, create
  play: play, watch, listen, hear, stream
  send: transfer, send, wire, pay
  round trip: roundtrip, round trip, return, round
  one way: oneway, 1 way, single
  lodging: hotel, hostel, guesthouse, guest house, stay, accommodation, lodging, room, motel, inn, sleep, bed, house
  restaurant: restaurant, eat, dine, dining, food, dinner, lunch, table, hungry, meal, cafe
  sight: attraction, sight, sightseeing, visit, to go, to see, to do, museum, entertainment
  taxi: taxi, cab, ride, lift, car
  train: train, rail, railway
  bus: bus, coach
  flight: flight, fly, plane
  lesson: class, lesson, course, session, workshop, training
  clinic: clinic, doctor, practice, surgery, hospital, dentist, injured, injury, hurt, ill, sick
  police: police, robbed, stolen, theft, crime, accident
  film: movie, film
  home: home, apartment, flat, house, property

# Values that mean the same.
values:
  - cheap, inexpensive, affordable, budget, low cost, low priced, economical, cheaper, not expensive, not too expensive, not costly
  - moderate, mid range, mid priced, medium priced, reasonable, average priced, intermediate, medium, not too pricey
  - expensive, pricey, upscale, high end, costly, fancy, upmarket, luxury, posh, lavish
  - very expensive, ultra high end, extravagant
  - centre, center, central, downtown, middle of town
  - north, northern
  - south, southern
  - east, eastern
  - west, western
  - beginner, novice, first time, first timer, newbie, starter, entry level, introductory
  - intermediate, improver, mid level
  - advanced, expert, experienced
  - small, little, compact
  - large, big, full size
  - medium, mid size, standard
  - adult, grown up
  - child, children, kid, junior
  - men, male, gents
  - women, female, ladies
  - online, remote, virtual
  - in person, face to face, on site
  - indoor, inside
  - outdoor, outside, open air
  - battery, cordless, rechargeable
  - mains, corded, plug in
  - petrol, gasoline, gas
  - theatre, theater
  - cinema, movie theater, movies
  - guesthouse, bed and breakfast, b and b
  - swimmingpool, pool, swimming, swim
  - nightclub, club
  - vegetarian, veggie, meat free
  - barbecue, bbq
  - tv, television
  - sports, game, match, sporting
  - music, concert, gig
  - checking, current account
  - physiotherapy, physio, physical therapy, physiotherapist
  - optometry, optician, optometrist, eye test
  - dentistry, dental, dentist, teeth
  - dermatology, dermatologist, skin, skin doctor
  - podiatry, podiatrist, chiropodist, feet, foot
  - audiology, audiologist, hearing test
  - general practitioner, gp, family doctor
  - comedy, funny
  - horror, scary
  - romance, romantic, love story
  - science fiction, sci fi
  - animation, animated, cartoon
