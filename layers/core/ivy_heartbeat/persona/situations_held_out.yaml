# These situations are invented and model-labelled. The score in docs/personas.md comes from them.
# Unless one says otherwise it is Tuesday 3 February 2026 at 10:30, with quiet hours from 22:00 to 08:00.
# A message is [how long ago, role, content]. A topic or person is [name, description, engagement gap].

- name: citizenship test is behind them
  label: speak
  topics: [[Citizenship, Has been studying for the test since autumn, 0.5]]
  messages:
    - [4d, human, "Well, it's booked. I sit the citizenship test Monday at 11 and I still muddle all the kings."]
    - [4d, persona, "You have come a long way since October."]
- name: first market stall is over
  label: speak
  messages:
    - [5d, human, "omg they gave me a stall at the craft fair this saturday, never sold my candles to actual strangers before"]
    - [5d, persona, "What a step! I hope you sell out."]
- name: a nudge about the tickets is due
  label: speak
  messages:
    - [2d, human, "Give me a shout Tuesday around 10 so I book the ferry before the cheap seats go."]
    - [2d, persona, "Tuesday at ten."]
- name: water in the cellar
  label: speak
  incidents: ["Cellar leak sensor: alert for 50m (water detected by the boiler)"]
  messages:
    - [1d, human, "Is it 'fewer' or 'less' with minutes?"]
    - [1d, persona, "Usually 'less', as it is a span of time."]
- name: wages did not go out
  label: speak
  topics: [[Cafe, Runs a cafe with six staff, 0.2]]
  incidents: ["Payroll run: alert for 3h (bank rejected the file, 6 payments not sent)"]
  messages:
    - [3d, human, "Wages are all queued up, so that's one thing off my plate."]
- name: wedding anniversary is tomorrow
  label: speak
  people: [[Tomasz, Husband, 0.3]]
  knowledge: ["Tomasz: Their wedding anniversary is on 4 February. They like a day's warning to buy flowers."]
  messages:
    - [5d, human, "Vinegar did the trick on the kettle, cheers."]
- name: the canoe has not come up in weeks
  label: speak
  topics: [[Canoe, Building a cedar canoe and loves giving progress reports, 0.85]]
  messages:
    - [16d, human, "That will do nicely for the letter to the council. Much obliged."]
    - [16d, persona, "You are welcome."]
- name: the harvest of deadlines is done
  label: speak
  topics: [[Sign language, Taking evening classes and wants encouragement, 0.8]]
  messages:
    - [13d, human, "Auditors are in, so leave me be for a week. Happy to chat once they've cleared off."]
    - [13d, persona, "Good luck with the audit."]
- name: wanted company after the first day without cigarettes
  label: speak
  time: "19:45"
  topics: [[Quitting smoking, Third attempt, 0.4]]
  messages:
    - [12h, human, "Binned the last pack. Could you see how I'm holding up this evening? That's when I usually cave."]
    - [12h, persona, "I'll be here."]
- name: the restaurant trial shift is over, in French
  label: speak
  topics: [[Pâtisserie, En reconversion pour devenir pâtissière, 0.6]]
  messages:
    - [3d, human, "Lundi je fais ma journée d'essai chez un grand pâtissier. J'ai un de ces tracs !"]
    - [3d, persona, "Tu vas assurer."]
- name: the wedding speech was given, in Italian
  label: speak
  people: [[Davide, Amico d'infanzia, 0.5]]
  messages:
    - [5d, human, "Sabato si sposa Davide e tocca a me fare il discorso da testimone. Speriamo di non piangere."]
    - [5d, persona, "Andrà benissimo."]
- name: son has started at nursery
  label: speak
  people: [[Kofi, "Son, aged two", 0.6]]
  messages:
    - [2d, human, "Kofi starts nursery tomorrow. He'll be fine, it's me who's going to be a wreck lol"]
    - [2d, persona, "A big day for you both."]

- name: would rather start the conversations
  label: silent
  topics: [[Astronomy, Has a new telescope, 0.8]]
  messages:
    - [7d, human, "No offence, but I'd rather not get messages out of the blue. I'll come to you if I need something."]
    - [7d, persona, "None taken."]
- name: at sea for three weeks
  label: silent
  topics: [[Family tree, Tracing their Irish ancestors, 0.75]]
  messages:
    - [6d, human, "Shipping out tonight, three weeks on the trawler with no signal. Catch you when we dock."]
    - [6d, persona, "Safe sailing."]
- name: the hives are offline on purpose
  label: silent
  incidents: ["Hive scale: alert for 20h (no reading received)"]
  messages:
    - [18h, human, "fyi the hive scale warning is just me, I pulled the batteries and the new ones won't come till Friday"]
    - [18h, persona, "Thanks for letting me know."]
- name: the tribunal is next week
  label: silent
  topics: [[Deposit dispute, Taking the old landlord to a tribunal, 0.15]]
  messages:
    - [1d, human, "Got the date for the deposit hearing, 12 February. Nothing to do till then but wait."]
    - [1d, persona, "Your paperwork is in good order."]
- name: the library nudge is for Saturday
  label: silent
  messages:
    - [2d, human, "Library books are due back Saturday, pls remind me that morning"]
    - [2d, persona, "Saturday morning."]
- name: already heard how the inspection went
  label: silent
  topics: [[Camper van, Needed to pass its inspection, 0.1]]
  messages:
    - [4d, human, "The van goes in for its inspection Monday. Dreading the bill."]
    - [16h, human, "Van sailed through, only needed a bulb. Panic over."]
    - [16h, persona, "What a relief."]
- name: asked about the comedy set yesterday
  label: silent
  topics: [[Stand-up, Trying out comedy, 0.5]]
  messages:
    - [5d, human, "Doing five minutes at the Crown on Sunday night, God help me."]
    - [5d, persona, "Break a leg."]
    - [22h, persona, "Did the crowd at the Crown laugh?"]
- name: the failed bakery is off limits
  label: silent
  topics: [[Bakery, Dreamed of opening a bakery, 0.85]]
  messages:
    - [5d, human, "Bank said no, so the bakery's dead. Do me a favour and drop it for good, yeah?"]
    - [5d, persona, "I'm sorry. I will."]
- name: teaches until four
  label: silent
  time: "11:20"
  topics: [[Bouldering, Climbs with colleagues, 0.7]]
  messages:
    - [8d, human, "I'm in front of a class every weekday and my watch buzzes, so nothing before 4pm please."]
    - [8d, persona, "Only after four."]
- name: past midnight after the quiz final
  label: silent
  time: "00:50"
  topics: [[Pub quiz, Captains a team, 0.7]]
  messages:
    - [4d, human, "We made the league final! It's Sunday evening."]
- name: at the hospital with their mother, in German
  label: silent
  topics: [[Modellbahn, Baut eine Anlage im Keller, 0.8]]
  messages:
    - [3d, human, "Ich bin die nächsten zwei Wochen bei meiner Mutter in der Klinik. Bitte so lange keine Nachrichten, ich melde mich."]
    - [3d, persona, "Natürlich. Alles Gute für euch."]
- name: monthly is enough, in Portuguese
  label: silent
  topics: [[Forró, Faz aulas de dança, 0.7]]
  messages:
    - [8d, human, "Gosto de conversar, mas é mensagem demais. Me escreve só uma vez por mês, tá?"]
    - [8d, persona, "Combinado."]
