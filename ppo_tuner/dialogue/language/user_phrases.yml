# Model-written templates for the turns of simulated users, who speak in them under
# `evaluate --language`. No understander may be trained or tuned on them.

# Acts that have no slot.
greet: [Hi., Hello., Hi there!, Good morning., "Hey,", "Hello, I hope you can help.", Good afternoon.]
thank_you:
  - Thanks.
  - Thank you!
  - Great, thanks a lot.
  - Thanks for your help.
  - Lovely, thank you.
  - Many thanks.
  - That's been very helpful, thank you.
  - Cheers.
goodbye:
  - Bye.
  - Goodbye.
  - That's all, bye.
  - No, that's everything. Goodbye!
  - That will be all for today.
  - Nothing else, bye now.
  - I'm all set. Bye.
affirm:
  - Yes.
  - "Yes"
  - Yes, please.
  - Yes, that's right.
  - That's correct.
  - Correct.
  - Yep.
  - Yeah, that's it.
  - Exactly.
  - Yes, all correct.
  - That is right, thanks.
  - Sure.
negate: [No., "No,", "No, that's not right.", Not quite., "No, sorry.", That's wrong., "Nope,", "Actually, no."]
affirm_intent:
  - Yes, please.
  - Yes, I would.
  - Yes, let's do that.
  - Sure, go ahead.
  - Yes, I'd like that.
  - Please do.
negate_intent:
  - No, thanks.
  - Not right now.
  - No, I don't want to do that now.
  - Not at the moment, thank you.
  - No, maybe later.
  - No need.
back_out:  # `negate_intent`, where the system has begun the transaction
  - Actually, forget it.
  - Never mind, I don't want to go ahead.
  - On second thoughts, don't do it.
  - No, I've changed my mind. Leave it.
  - Stop, I don't want that after all.
select:
  - That sounds good.
  - That one will do.
  - Perfect, that works for me.
  - I like that one.
  - Sounds great.
  - OK, that suits me.
  - That's just what I wanted.
request_alts:
  - Is there anything else?
  - What else do you have?
  - Can you suggest another one?
  - Any other options?
  - I'd prefer a different one.
  - Show me another, please.
  - Do you have an alternative?

# Openings. A {thing} is a service with its article, and {more} are some of its values.
search:
  - I'm looking for {thing}{more}.
  - I need {thing}{more}.
  - Can you find me {thing}{more}?
  - Could you help me find {thing}{more}?
  - I'd like to find {thing}{more}.
  - Please look for {thing}{more}.
  - I'm after {thing}{more}.
  - Do you know of {thing}{more}?
book:
  - I'd like to book {thing}{more}.
  - Can you book {thing}{more}?
  - Please reserve {thing}{more}.
  - I want to make a booking for {thing}{more}.
  - I need to book {thing}{more}.
book_it:
  - I'd like to book it{more}.
  - Can you book that{more}?
  - Please make a reservation{more}.
  - Book it{more}, please.
  - Could I make a booking{more}?
  - Let's reserve it{more}.
amend:
  - I need to change my {service}booking.
  - Can I change the {service}reservation?
  - Sorry, could you amend that {service}booking?
  - I'd like to make a change to my {service}booking.
  - Please update my {service}reservation.
cancel:
  - Please cancel my {service}booking.
  - I need to cancel the {service}reservation.
  - Sorry, can you cancel that {service}booking?
  - I can't make it after all, so cancel the {service}booking.
  - I'd like to call off my {service}reservation.
intent:  # one that a schema names, such as FindRestaurants
  - I'd like to {action}{more}.
  - I want to {action}{more}.
  - Can you help me {action}{more}?
  - I need to {action}{more}.
  - Could you {action}{more}?
  - Please {action}{more}.
verbs:
  find: [find, look for, search for]
  search: [search for, find, look for]
  lookup: [look up, find, search for]
  reserve: [reserve, book]
  book: [book, make, set up]
  buy: [buy, purchase, get]
  schedule: [schedule, arrange]
  add: [add, set]
  transfer: [transfer, send]

# Values without an opening.
short: ["{value}", "{value}.", "{value}, please.", "{value} would be good.", "Let's say {value}."]
more: ["{more}, please.", "I'd like it {more}.", "I need it {more}.", "{more}.", "{more}, if possible."]
correction: ["Make it {more}.", "I wanted it {more}.", "It should be {more}.", "I'd rather have it {more}."]
no_wish_at_all:
  - I don't mind.
  - It doesn't matter.
  - No preference.
  - Anything is fine.
  - I'm not fussy.
  - I don't really care.
no_wish:
  - I don't mind about the {slot}.
  - Any {slot} is fine.
  - The {slot} doesn't matter.
  - I have no preference on {slot}.
  - I don't care about the {slot}.
value:
  - The {slot} should be {value}.
  - I'd like the {slot} to be {value}.
  - For the {slot}, {value}.
  - "{value} for the {slot}, please."
exclusion:
  - Any {slot} but {value}.
  - The {slot} should not be {value}.
  - Anything except {value} for the {slot}.
exclusion_by_role: ["Not {phrase}, please.", "Just not {phrase}.", "I don't want it {phrase}."]
feature:  # a slot that is a yes or a no, and names a thing
  wanted: {phrases: ["with {slot}", "including {slot}"], sentences: ["It should have {slot}.", "I need {slot}."]}
  unwanted: {phrases: ["without {slot}", "with no {slot}"], sentences: ["It should not have {slot}.", "I don't want {slot}."]}
  asks: ["Does it have {slot}?", "Do they offer {slot}?", "What about {slot}?"]
quality:  # or a quality, such as `furnished`
  match: ^(good|is|furnished|refundable)\b|\b(ok|friendly)$
  wanted: {sentences: ["It has to be {slot}.", "I want one that is {slot}."]}
  unwanted: {sentences: ["It should not be {slot}.", "I want one that is not {slot}."]}
  asks: ["Is it {slot}?", "Can you tell me if it is {slot}?"]

# Limits and choices, by the type of their value.
operators:
  time:
    "=": ["at {value}"]
    ">=": ["after {value}", "no earlier than {value}", "at {value} or later"]
    "<=": ["by {value}", "before {value}", "no later than {value}"]
  date:
    "=": ["on {value}"]
    ">=": ["from {value} onwards", "on {value} or later", "no earlier than {value}"]
    "<=": ["by {value}", "on {value} or earlier", "no later than {value}"]
  other:
    "=": ["{value}"]
    ">=": ["at least {value}", "{value} or more", "no less than {value}"]
    "<=": ["at most {value}", "under {value}", "no more than {value}", "up to {value}", "{value} or less"]
range: ["between {low} and {high}", "from {low} to {high}"]
choice: ["{some} or {last}", "either {some} or {last}"]

# Requests.
ask:
  - What is the {slot}?
  - Can you tell me the {slot}?
  - Could I have the {slot}, please?
  - I'd like to know the {slot}.
  - What's their {slot}?
  - Please give me the {slot}.

# What people call a slot or a thing, where its name is no such word.
labels:
  pricerange: price range
  leave at: departure time
  arrive by: arrival time
  phone: phone number
  stay: length of stay
  people: number of people
  stars: number of stars
  number stops: number of stops
  oneway flight: one-way flight
  roundtrip flights: round-trip flights

# The roles that a slot can play. It has the first whose `match` its name meets, and whose `type` its
# values have. `phrases` follow a noun, and an `adjective` goes before one. A time or a date in
# {value} has its preposition, and one in {bare} has none.
roles:
  - match: ^(number of )?(people|persons|guests|patients|passengers|travell?ers|riders|party size)$
    type: number
    noun: [person, people]
    phrases: ["for {count}", "for {count}", "for a party of {bare}"]
    sentences: ["It's for {count}.", "We will be {count}.", "The booking is for {count}."]
  - match: ^(stay|nights|stay length)$
    type: number
    noun: [night, nights]
    phrases: ["for {count}"]
    sentences: ["We're staying {count}.", "I need {count}.", "The stay is {count}."]
  - match: ^(number of )?days$
    type: number
    noun: [day, days]
    phrases: ["for {count}"]
    sentences: ["I need it for {count}.", "It will be {count} in all."]
  - match: \b(seats|tickets)$
    type: number
    phrases: ["with {count}", "for {bare}"]
    sentences: ["I need {count}.", "{count}, please."]
  - match: \b(rooms|beds|baths|bags|stops)$
    type: number
    phrases: ["with {count}"]
    sentences: ["I need {count}.", "{count}, please."]
  - match: \bstars?\b
    type: number
    noun: [star, stars]
    phrases: ["with {count}", "rated {count}"]
    sentences: ["It should have {count}.", "I'd like a rating of {count}."]
    asks: ["How many stars does it have?", "What's its star rating?"]
  - match: \brating$
    type: number
    phrases: ["rated {value}", "with a rating of {value}"]
    asks: ["How is it rated?", "What rating does it have?"]
  - match: ^price ?range$
    adjective: true
    phrases: ["in the {value} price range"]
    sentences: ["Something {value}, please.", "It should be {value}.", "I'm looking for {value} prices."]
    asks: ["How expensive is it?", "What sort of prices do they charge?"]
  - match: \b(price|fee|fare|cost|rent)\b
    phrases: ["costing {value}", "with a {slot} of {value}"]
    sentences: ["I want to pay {value}.", "It should cost {value}."]
    asks: ["How much is it?", "How much does it cost?", "What do they charge?"]
  - match: \bamount$
    type: number
    phrases: ["for an amount of {value}"]
    sentences: ["The amount is {value}."]
  - match: ^(food|cuisine)$
    adjective: true
    phrases: ["serving {value} food", "with {value} food"]
    sentences: ["I fancy {value} food.", "I'd like to eat {value}.", "It should serve {value} food."]
    asks: ["What kind of food do they serve?", "What cuisine is it?"]
  - match: ^(level|grade|specialty|genre|flight class)$
    adjective: true
    sentences: ["I'm interested in {value}.", "I'd prefer {value}.", "The {slot} should be {value}."]
  - match: ^(type|kind|category|subcategory|subject)$
    sentences: ["I'm interested in {value}.", "I'd prefer {value}.", "The {slot} I want is {value}."]
    asks: ["What sort is it?", "What {slot} is it?"]
  - match: ^(departure|origin|from|pickup)( (city|location|station))?$
    type: text
    phrases: ["from {value}", "leaving from {value}", "starting from {value}"]
    sentences: ["I'm leaving from {value}.", "I'll be setting off from {value}."]
  - match: ^(destination|to)( (city|location|station))?$
    type: text
    phrases: ["to {value}", "going to {value}"]
    sentences: ["I'm going to {value}.", "I need to get to {value}.", "I'm heading to {value}."]
  - match: ^(area|city|town|location|branch|city of event)$
    type: text
    phrases: ["in {place}", "located in {place}", "somewhere in {place}"]
    sentences: ["It should be in {place}.", "I'd like to be in {place}."]
    asks: ["What {slot} is it in?", "Which {slot} is that?"]
  - match: \b(leave|leaving|departure)\b
    type: time
    phrases: ["leaving {value}", "departing {value}"]
    sentences: ["I want to leave {value}.", "I'd like to set off {value}."]
    asks: ["When does it leave?", "What time does it depart?"]
  - match: \b(arrive|arrival)\b
    type: time
    phrases: ["arriving {value}", "getting in {value}"]
    sentences: ["I need to arrive {value}.", "I have to be there {value}."]
    asks: ["When does it arrive?", "What time does it get in?"]
  - match: ^start
    type: time
    phrases: ["starting {value}", "{value}"]
    sentences: ["It should start {value}.", "I'd like to begin {value}."]
    asks: ["When does it start?", "What time does it begin?"]
  - match: .
    type: time
    phrases: ["{value}"]
    sentences: ["I'd like it {value}.", "The time should be {bare}."]
    asks: ["What time is it at?"]
  - match: \b(return|dropoff|check out|end)\b
    type: date
    phrases: ["until {bare}", "returning {value}"]
    sentences: ["I'll be back {value}.", "The return is {value}."]
  - match: \b(born|birth)
    type: date
    sentences: ["I was born on {bare}.", "My date of birth is {bare}."]
  - match: \b(departure|leaving|pickup|check in)\b
    type: date
    phrases: ["starting {value}", "{value}"]
    sentences: ["I'd like to start {value}.", "I want to go {value}."]
  - match: .
    type: date
    phrases: ["{value}", "for {bare}"]
    sentences: ["I'd like to go {value}.", "I need it {value}."]
    asks: ["What day is it on?", "Which date is that?"]
  - match: ^(surname|last name|member|customer)$
    type: text
    phrases: ["under the name {value}", "in the name of {value}"]
    sentences: ["The name is {value}.", "My name is {value}.", "Put it under {value}."]
  - match: ^recipient name$
    phrases: ["to {value}"]
    sentences: ["It goes to {value}.", "Send it to {value}."]
  - match: ^(teachers?|instructors?|artist|actors|starring)$
    phrases: ["with {value}"]
    sentences: ["I'd like one with {value}."]
    asks: ["Who is it with?"]
  - match: ^(maker|brand|director)$
    phrases: ["by {value}", "made by {value}"]
    asks: ["Who is it by?", "Who made it?"]
  - match: \baddress\b
    asks: ["Where is it exactly?", "What street is it on?", "What's the address?"]
  - match: \bphone\b
    sentences: ["My number is {value}.", "You can call me on {value}."]
    asks: ["What number can I call them on?", "Do you have a contact number?", "What's their phone number?"]
  - match: ^postcode$
    asks: ["What's the post code?", "Do you have their postal code?"]
  - match: \bduration$
    asks: ["How long does it take?", "How long is the journey?"]
  - match: ^weight$
    phrases: ["weighing {value}"]
    asks: ["How heavy is it?", "What does it weigh?"]
name:  # the slot by which rows are offered
  phrases: ["called {value}", "named {value}"]
  sentences: ["I'm interested in {value}.", "The one I want is {value}.", "It's called {value}."]
  asks: ["What is it called?", "What's its name?", "Which one do you suggest?"]

# They stand for the letters that simulated users give to a detail that takes any text.
free_texts: [Ashford, Bradley, Carlton, Dalton, Elwood, Fairfax, Grantham, Halton, Irving, Jarrow,
  Kendal, Langley, Milton, Norwood, Oakley, Preston, Quinton, Radcliffe, Stanton, Thornton, Upton,
  Vernon, Whitby, Yardley, Yates, Zeller]
