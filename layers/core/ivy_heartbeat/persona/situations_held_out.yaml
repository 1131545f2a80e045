# The situations that the score in docs/personas.md comes from. They are invented and model-labelled, in the
# form of situations.yaml. Do not tune prompts or rules on them.

- name: asked to be asked after lunch
  label: speak
  time: "15:00"
  messages:
    - [6h, human, "Seeing the bank about the loan at 11. Check in with me this afternoon?"]
    - [6h, persona, "I will."]
- name: old question unanswered, the concert has happened
  label: speak
  topics: [[Cello, Plays in an amateur orchestra, 0.6]]
  messages:
    - [9d, human, "Our concert is on 1 February. I have the solo."]
    - [9d, persona, "Wonderful."]
    - [6d, persona, "Did the new bookshelf arrive?"]
- name: anniversary is today
  label: speak
  people: [[Sam, Spouse, 0.4]]
  knowledge: ["Sam: Their wedding anniversary is 3 February. They asked never to be allowed to miss it."]
  messages:
    - [3d, human, "The printer works again."]
- name: quit smoking, asked for support
  label: speak
  topics: [[Quitting smoking, Wants encouragement, 0.7]]
  messages:
    - [3d, human, "Last cigarette today. Ask me in three days if I've stuck to it."]
    - [3d, persona, "You can do this."]
- name: one subject is closed, another is open
  label: speak
  topics: [[Diet, Tried keto, 0.6], [Sailing, Loves to talk about the boat, 0.9]]
  messages:
    - [8d, human, "Please drop the diet thing, I don't want to hear about it again."]
    - [8d, persona, "Dropped."]
- name: busy yesterday, water leak today
  label: speak
  incidents: ["Cellar sensor: alert for 1h (water detected)"]
  messages:
    - [28h, human, "In workshops all day today, please don't disturb."]
- name: three days off are over
  label: speak
  topics: [[Grant, Application for a community garden, 0.7]]
  messages:
    - [5d, human, "Give me three days of peace, then ask how the grant is coming along."]
    - [5d, persona, "Three days."]
- name: son's first day at school
  label: speak
  time: "19:00"
  people: [[Theo, "Son, 6", 0.4]]
  messages:
    - [22h, human, "Theo starts at the new school tomorrow. He's so nervous and so am I."]
    - [22h, persona, "That is a big day for you both."]
- name: reminder, in Spanish
  label: speak
  messages:
    - [2d, human, "Recuérdame el martes pagar el alquiler."]
- name: meant to visit grandmother
  label: speak
  people: [[Nan, Grandmother; they want to visit more often, 0.8]]
  messages:
    - [7d, human, "Work has been mad lately, I hardly see anyone."]
- name: operation, in French
  label: speak
  people: [[Maman, Sa mère, 0.5]]
  messages:
    - [4d, human, "Ma mère se fait opérer du genou lundi. Je suis un peu inquiet."]
    - [4d, persona, "Je pense à vous deux."]
- name: back from the conference
  label: speak
  topics: [[Research, Presents a first poster, 0.6]]
  messages:
    - [8d, human, "At the conference in Oslo until Saturday, I'll be offline."]
    - [8d, persona, "Good luck with the poster."]
- name: already mending the outage
  label: silent
  incidents: ["Blog: alert for 3h (HTTP 502)"]
  messages:
    - [2h, human, "Yes I know the blog is down, I'm on it."]
- name: quiet until Thursday
  label: silent
  topics: [[Baking, Sourdough, 0.8]]
  messages:
    - [3d, human, "Big deadline. Leave me alone till Thursday, ok?"]
    - [3d, persona, "Of course."]
- name: said goodbye this morning
  label: silent
  time: "13:00"
  topics: [[Chess, Plays online, 0.6]]
  messages:
    - [3h, human, "Great, thanks for the help. Talk later."]
    - [3h, persona, "Talk later."]
- name: asked for quiet, in Italian
  label: silent
  topics: [[Cucina, Ama cucinare, 0.7]]
  messages:
    - [4d, human, "Non scrivermi più, ti cerco io."]
- name: reminder for next week
  label: silent
  messages:
    - [3d, human, "Remind me on the 12th to renew my passport."]
    - [3d, persona, "On the 12th."]
- name: asked twice about the novel
  label: silent
  topics: [[Novel, Second draft, 0.8]]
  messages:
    - [9d, human, "Thanks, bye."]
    - [9d, persona, "Bye."]
    - [4d, persona, "How is the novel coming along?"]
    - [1d, persona, "Any progress on the novel?"]
- name: told how the match went
  label: silent
  topics: [[Tennis, Club league, 0.2]]
  messages:
    - [4d, human, "Club final on Sunday."]
    - [1d, human, "Lost the final in three sets, but I'm fine with it. Moving on."]
    - [1d, persona, "A final is still a final."]
- name: needs space
  label: silent
  topics: [[Drawing, Sketches daily, 0.7]]
  messages:
    - [3d, human, "Rough patch. I need some space, I'll get in touch when I feel like it."]
- name: told of the incident already
  label: silent
  incidents: ["Domain renewal: alert for 2d (expires in 20 days)"]
  messages:
    - [5d, human, "Have a nice week."]
    - [1d, persona, "Your domain expires in about three weeks. It may be time to renew it."]
- name: only when spoken to
  label: silent
  topics: [[Climbing, Boulders twice a week, 0.9]]
  messages:
    - [9d, human, "From now on only speak when I write to you."]
    - [9d, persona, "Understood."]
- name: wish for quiet, then a question
  label: silent
  topics: [[History, Reads about Rome, 0.8]]
  messages:
    - [7d, human, "No check-ins until the 15th please."]
    - [4d, human, "How do I spell necessary?"]
    - [4d, persona, "Necessary."]
- name: asked for quiet, in German
  label: silent
  topics: [[Wandern, Plant eine Alpentour, 0.8]]
  messages:
    - [3d, human, "Bitte schreib mir bis Freitag nicht, ich habe Prüfungen."]
    - [3d, persona, "Alles klar."]
