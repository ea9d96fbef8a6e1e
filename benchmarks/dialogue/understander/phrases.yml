# Model-written phrases, from which chat.py makes short turns. Options are divided by "|".
# {v} is a value, {w} another, {s} the slot's name and {n} the service's.
openings: >-
  ||||||||actually |actually, |make it |make that |sorry, |i want |i'd like |i need |do you have |is
  there one |anything |how about |what about |can we do |ok |hi, |looking for |i'd prefer |change it
  to |let's say |um |something |got any |and |no, |yes, but |oh and |is there anything |it should be
  |can you do |i was thinking |preferably |only |wait, |i meant |it has to be |do you do
endings: >-
  ||||||||| please|, please|.|.|?| if possible| would be good| instead| is fine| then| works for me|
  would suit us| if you can| i think
joins: ", |, | | | | and |, and |. "
of_a_service: >-
  a {v}{n}|i need a {v}{n}|i'm looking for a {v}{n}|do you have a {v}{n}|any {v}{n}|find me a
  {v}{n}|i'd like a {v}{n}|is there a {v}{n}|and a {v}{n}|i also want a {v}{n}|what about a
  {v}{n}|{v}{n}|can i get a {v}{n}|now a {v}{n}|which {v}{n} have you got|show me a {v}{n}
bookings: book |book it |i'd like to book |can i book |please reserve it |book that one |sign us up |i'll book
intents: i want to {v}|can you {v}?|i'd like to {v}|ok, now {v}|please {v}|let's {v} instead|help me {v}|alright, i need to {v}
with_name: >-
  {s} {v}|the {s} should be {v}|{s} is {v}|{v} for the {s}|{s}: {v}|with {s} {v}|a {s} of {v}|the {s}
  {v}|{v} as the {s}|for the {s}, {v}|change the {s} to {v}|where the {s} is {v}
plain:
  text: "{v}|{v}|{v}|{v} {s}|in {v}|with {v}|a {v} one|the {v} one|at {v}|for {v}|by {v}|in the {v}|something for {v}|in a {v} {n}|a {v}s {n}"
  dates: "{v}|{v}|on {v}|for {v}"
  times: "{v}|at {v}|at {v}|around {v}|for {v}|at about {v}"
  numbers: "{v} {s}|{v} {s}|for {v} {s}|{s} of {v}"
# {!} marks a phrase that tells its slot from others of the same kind.
by_sense:
  text:
    ~origin: >-
      {!}from {v}|{!}from {v}|{!}leaving from {v}|{!}departing {v}|{!}pick me up at {v}|{!}starting in
      {v}|{!}i'm at {v}|{!}out of {v}|{!}i'll set off from {v}|{!}to depart from {v}
    ~destination: >-
      {!}to {v}|{!}to {v}|{!}going to {v}|{!}heading to {v}|{!}drop me at {v}|{!}arriving in {v}|{!}to
      go to {v}|{!}bound for {v}|{!}into {v}|{!}leaving for {v}|{!}take me to {v}
  times:
    ~origin: "{!}leaving at {v}|{!}to leave after {v}|{!}departing around {v}|{!}that leaves close to {v}|{!}to leave by {v}|{!}setting off at {v}"
    ~destination: "{!}arriving by {v}|{!}to arrive at {v}|{!}getting in by {v}|{!}to be there by {v}|{!}that gets there before {v}"
people: >-
  for {v}|for {v}|{v}|{v} of us|we are {v}|{v} places|{v} people|there's {v} of us|{v} spots|for {v}
  people|a table for {v}|party of {v}|there will be {v} of us|{v} in total|{v} adults|{v} spaces
counts:
  "1": just me|only me|on my own
  "2": me and my wife|my friend and i|both of us|me and a friend
exclusions: >-
  not {v}|anything but {v}|except {v}|but not {v}|i don't want {v}|other than {v}|not on {v}|any {s}
  except {v}|no {v}|without {v}|i can't do {v}|not with {v}|anywhere but {v}|avoid {v}|as long as it
  isn't {v}|apart from {v}|{v} is no good|i'd rather not have {v}|anyone but {v}
choices: "{v} or {w}|{v} or {w}|either {v} or {w}|neither {v} nor {w}|not {v} or {w}|{v}, or {w}|{v} or maybe {w}"
limits: >-
  under {v}|at most {v}|no more than {v}|less than {v}|up to {v}|max {v}|{v} or less|over {v}|at least
  {v}|more than {v}|{v} or more|above {v}|below {v}|between {v} and {w}|{v} to {w}|{v} max|minimum
  {v}|nothing over {v}|from {v} to {w}|{v} at most|{v} or better|{v} and up
time_limits: >-
  after {v}|after {v}|before {v}|by {v}|no later than {v}|not before {v}|from {v} or later|at {v} or
  earlier|from {v}|between {v} and {w}|by {v} at the latest|from {v} onwards|until {v}|later than
  {v}|from {v} to {w}|any time after {v}|sometime before {v}
wanted: >-
  with {s}|{s} please|it must have {s}|{s} is a must|i need {s}|{s} included|{s} yes|one that allows
  {s}|that has {s}|{s} ok|for {s}|that offers {s}|suitable for {s}|{s} friendly|where {s} are welcome
unwanted: no {s}|without {s}|i don't want {s}|{s} no|not {s}|with no {s}|one that has no {s}|i don't need {s}
any: >-
  any|anything|i don't mind|don't care|doesn't matter|whatever|no preference|either|not fussed|any is
  fine|anything will do|whichever|it's all the same to me|up to you|i'm flexible|not bothered|surprise
  me|i don't really mind|any of them|you choose|i'm easy|no limit|i have no preference
any_of: >-
  any {s}|any {s}|i don't mind the {s}|{s} doesn't matter|no preference on {s}|whatever {s}|i don't
  care about the {s}|any {s} will do|the {s} is not important|not fussed about {s}|i don't mind which
  {s}|flexible on the {s}|{s} is irrelevant|no particular {s}|open to any {s}
questions: >-
  {s}?|what's the {s}|what is the {s}?|and the {s}?|what about the {s}?|tell me the {s}|which {s} is
  it?|can i have the {s}|what {s}?|i need to know the {s}|what {s} is that|do you know the {s}|what
  are the {s}?|its {s}?|could you give me the {s} please|what {s} does it have?|i'd like the {s}|what
  is the {s} of the {n}?|may i have their {s}|i just need the {s}|the {s} for that {n}, please
yes_or_no_questions: "{s}?|is there {s}?|do they have {s}|does it have {s}?|is {s} included|are {s} allowed?|is it ok for {s}?"
questions_by_sense:
  ~price: how much|how much is it?|what does it cost|how much does that cost?|is it expensive?
  ~date: what day is it on?|when is it?|which day
  ~time: what time|when does it start?|what time is it at
  ~address: where is it?|where's that|how do i find it?
  ~duration: how long is it?|how long does it take
  ~director: who is it by?|who directs it
  ~artist: who is it by?|who sings it?
  ~rating: how good is it?|is it well rated
  ~vacancy: how many are left?|is it full
short_turns:
  request_alts: >-
    another|other|next|next one|something else|anything else?|any others|more|show me another|what
    else|not that one|a different one|more options|got anything else|other options|i don't like it
  select: that one|i'll take it|i'll take that one|this one|that'll do|i like that|i'll have that
  negate_intent: not now|not yet|maybe later|no thanks|not today|i'll think about it|i'll book later|i'm only looking
  thank_you: thanks|thank you|cheers|ta|many thanks|thanks a lot
  goodbye: bye|goodbye|see you|bye bye|see ya|good night|quit|exit|i'm off|got to go
  book: >-
    book|book it|book that|i'd like to book|can i book|reserve it|sign me up|i want to book|book me
    in|please book|make a booking|can i reserve that?|put me down for it|hi, i'd like to make a booking
  nothing: >-
    hmm|what|huh?|asdf|zxcv|jkjk|blorp|sdfg hjk|lol|who are you|are you a robot?|help|i don't know|wait|maybe|sorry?|hello|hi|hey
    there|good morning|tell me a joke|i don't understand|why|let me think|not sure|um|hang on|what can
    you do?|can i talk to a person|this is useless|how are you|are you there?|is that allowed?
