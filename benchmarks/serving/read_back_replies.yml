# Replies to a read-back, one a line. They are model-written and model-labelled, by a model that had seen neither the
# understander's code nor its tests, and were frozen before their first run. Do not edit them to suit a result.
#
# The groups are what the bot proposes: "Shall I book it?", "Shall I cancel that booking?" and "Shall I change the
# booking to that?". `plain_yes` is unconditional agreement, with nothing else but courtesy. `other` is everything else.
book:
  plain_yes: |
    yes
    Yes
    Yes.
    YES
    yes!
    yes please
    Yes, please.
    yes pls
    yes plz
    yes thanks
    Yes, thank you
    Yes please, thanks very much
    yeah
    Yeah please
    yeah go ahead
    yeah that's right
    yeah, sounds good
    yea
    yep
    Yep, thanks!
    yep all good
    yep that's the one
    yup
    Yup, book it
    y
    ya
    ok
    OK
    okay
    Ok thanks, go ahead
    ok book it
    okay yes
    Ok great
    sure
    Sure, go ahead.
    sure thing
    correct
    That's correct
    Yes that's correct, thank you
    thats right
    All correct
    That is all correct, please book it.
    confirm
    Confirmed
    I confirm
    Yes, confirmed.
    go ahead
    Go ahead please
    Please go ahead and book it
    go for it
    book it
    Book it please
    please book
    yes book it
    Yes, please book it for us
    please do
    do it
    let's do it!
    sounds good
    Sounds great, thanks
    looks good
    Looks good to me
    perfect
    Perfect, thank you!
    that's perfect
    Great, yes please
    that's fine
    That works for me
    absolutely
    Definitely!
    of course
    Yes that would be great
    That'd be lovely, thank you
    yes please, cheers
    Spot on, thanks
    Brilliant, yes please
    lovely, go ahead
    yeah go on then
    aye
    Awesome, book it
    yes sir
    yes yes
    alright, go ahead
    Yes, everything looks right
    Yes, those details are correct. Many thanks.
    Yes please, thank you so much for your help
    Yes, I'd like to book it
    yes that's all fine
    exactly, yes
    yess
    yes pleae
    yse please
    yes plase
    yeh
    👍
    yes 👍
    Yes please 😊
    yep :)
    Yes please x
    yes please, much appreciated
  other: |
    how much is it?
    how much will that be
    What time does it start?
    what time was that again
    is it ok for beginners
    Is that the evening one?
    who's teaching
    can i cancel later if i need to
    Do I have to pay now?
    do we need our own shoes
    is that correct?
    is it booked
    have you already booked it?
    what happens if I say yes
    are you sure there's room for two
    can you confirm the price first
    could you repeat that please
    sorry, what?
    Wednesday?
    Ito?
    ?
    is that ok for kids
    ok and how long does it last
    right, is there parking
    ok what's the total
    sure about that date
    will I get a confirmation email
    should I book it or wait
    not sure
    I'm not sure that's right
    hmm
    hmm maybe
    maybe
    possibly
    I don't know
    idk
    that doesn't look right
    I'm in two minds
    umm...
    yes and no
    I'd like to say yes
    probably not
    ok I'm confused
    yeah I'm not so sure
    yes but make it 3 people
    Yes, but on Thursday
    yes but can we do earlier
    yeah but how much is it
    yes but not yet
    yes, except the surname is Itoh
    Yes, although I'd prefer Saturday
    ok but change the name to Patel
    correct apart from the date
    all good except it's just me
    yes but
    yep, one more person though
    sounds good, only it should be 3 of us
    yes the date is right, the name isn't
    That's right but don't book it yet
    fine, but I want a different teacher
    yes wait no
    yes if it's under £20
    only if Sam is teaching
    Yes, as long as I can get a refund
    ok provided shoes are included
    sure, if my son can come too
    book it unless it's outdoors
    yes assuming it's free
    depends on the price
    go ahead once my partner confirms
    yes so long as it finishes by 9
    if there's parking then yes
    make it three
    3 people
    actually just one person
    it's Itoh with an h
    The surname is Sato
    no, Thursday
    Thursday please
    I said Saturday
    wrong date
    the name's wrong
    not Top Rope, Footwork
    sorry I meant 7 March
    yes for 3
    ok make it Saturday instead
    please book it under Garcia
    almost
    no
    No.
    nope
    nah
    n
    no thanks
    No thank you, not today
    please don't
    don't book it
    Do not go ahead
    absolutely not
    definitely not
    of course not
    yeah no
    nah you're alright
    I'll pass, thanks
    I'd rather not
    Thanks, but I'll leave it for now
    That's very kind, but I've changed my mind
    ok never mind
    that's not correct
    incorrect
    not ok
    👎
    stop
    yeah right, like I'd pay that
    oh great, wrong again
    sure, when pigs fly
    Brilliant. You got everything wrong.
    yeah, in your dreams
    wait
    hold on
    one sec
    ok hang on
    let me check with my wife
    ok let me think about it
    I'll confirm tomorrow
    not yet
    sounds good, I'll get back to you
    Great, I'll book it later
    thanks
    Thank you
    thanks for the info
    cancel
    cancel it
    ok cancel that please
    hello
    When are you open?
    I want to speak to a human
    asdfgh
    yesterday's class was great
    sorry wrong chat
    can I book for Friday instead
    ok what other classes are there
    would it be ok to bring a friend
    I didn't say yes
    I can't confirm that
    sure you got the name right?
    that's too expensive
    yes pls but 4 ppl
    noo
    🤔
cancel:
  plain_yes: |
    yes cancel it
    Yes, please cancel.
    cancel it please
    yes please do
    Yeah, cancel that booking
    yep go ahead
    Yes thanks
    ok go ahead and cancel
    That's right, thank you
    yes i confirm
  other: |
    no keep it
    don't cancel
    No, please leave it as it is
    will I get a refund
    is there a cancellation fee?
    yes if I get my money back
    yes but only one of the places
    actually I can make it after all
    ok keep it
    book it
    yes, book it please
    change it to 3 people instead
    hang on, let me ask my friend
    which booking is that
    thank you very much
amend:
  plain_yes: |
    yes change it
    Yes please change it, thanks
    yeah that's it
    Yep, correct
    please change it
    yes update it please
    Ok, do that
    Sure, thanks
    yes that's what I want
    Yes, go ahead and make the change
  other: |
    no leave it
    don't change anything
    keep the original booking
    does that cost extra
    what was it before?
    yes but make it 1
    only if there's no fee
    cancel it
    yes cancel the booking
    ok, book another one as well instead of changing it
    hmm, not sure she's coming
    the surname needs changing too
    give me a minute
    ok leave it as it was
    many thanks
