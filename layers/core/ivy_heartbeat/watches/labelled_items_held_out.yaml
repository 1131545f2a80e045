# These items are invented and model-labelled. They are a held-out test set and are not for tuning.
# Where a group has a list of questions, `unless` or `also`, the answer says whether the user should be told in the end.
- ask: Has my flight been cancelled?
  source: mail
  items:
  - answer: 'yes'
    title: Your trip to Porto
    text: |-
      From: bookings@larkair.example
      Subject: Your trip to Porto

      We regret that LK482 on 9 May, on which you hold a seat, will no longer operate. Please choose another departure or request your money back.
  - answer: 'no'
    title: Add Flex cover
    text: |-
      From: offers@larkair.example
      Subject: Add Flex cover

      What if your flight is cancelled? With Flex cover we pay for a hotel and meals. Add it to your confirmed booking any time before check-in.
  - answer: 'yes'
    title: Flug NW210 annulliert
    text: |-
      From: service@nordwinge.example
      Subject: Flug NW210 annulliert

      Guten Tag Frau Oltmer, Ihr Flug von Bremen nach Wien am Freitag wurde wegen eines Streiks annulliert. Sie können kostenlos umbuchen.
  - answer: 'no'
    title: Photos from Sunday
    text: |-
      From: ines@postbox.example
      Subject: Photos from Sunday

      I finally put the picnic photos in the shared album. The one of Dad asleep under the newspaper is going straight on my fridge.
- ask: Is a customer asking for a refund?
  source: mail
  items:
  - answer: 'yes'
    title: Lamp I bought from you
    text: |-
      From: t.marlow@inbox.example
      Subject: Lamp I bought from you

      The lamp flickers with every bulb I try. I don't want another one. Please just put what I paid back on my card.
  - answer: 'no'
    title: Changed my mind
    text: |-
      From: priya.v@inbox.example
      Subject: Changed my mind

      No need for a refund after all. The shade looks lovely in daylight and I am keeping it. Do you make a matching smaller one?
  - answer: 'yes'
    title: Order 5521
    text: |-
      From: oskar@fennel.example
      Subject: Order 5521

      I ordered the brass hooks twice by mistake and returned the spare set to your shop yesterday. Could you refund the second order, please?
  - answer: 'yes'
    title: Taller del sábado
    text: |-
      From: lucia@correo.example
      Subject: Taller del sábado

      Hola, les pagué el taller de cerámica, pero al final no podré asistir. No quiero un vale; les pido que me devuelvan el dinero. Gracias.
- ask: Am I being invited to a party?
  source: mail
  items:
  - answer: 'no'
    title: Thanks for coming
    text: |-
      From: hattie@postbox.example
      Subject: Thanks for coming

      What a party that was! I am so glad I invited you. Thanks for the fern, and for washing all those glasses at midnight.
  - answer: 'yes'
    title: The big four-oh
    text: |-
      From: dario@postbox.example
      Subject: The big four-oh

      I turn forty on Saturday and we're filling the garden with friends, cake and a terrible DJ. Come over from seven and wear your dancing shoes.
  - answer: 'no'
    title: Invitation to our survey
    text: |-
      From: research@brindlebank.example
      Subject: Invitation to our survey

      You are invited to rate our mobile app. The survey takes five minutes and your answers will not be shared with any third party.
  - answer: 'no'
    title: Meter reading received
    text: |-
      From: accounts@wellwater.example
      Subject: Meter reading received

      Thank you for sending your water meter reading. We have added it to your account and will use it for your next quarterly statement.
- ask: Did a payment of mine fail?
  source: mail
  items:
  - answer: 'no'
    title: Receipt for March
    text: |-
      From: billing@emberpower.example
      Subject: Receipt for March

      Your payment went through, thank you. If a payment ever fails, we will email you and try again before adding any fee to your account.
  - answer: 'yes'
    title: Your home insurance
    text: |-
      From: accounts@oakshield.example
      Subject: Your home insurance

      Your bank returned this month's direct debit to us unpaid. Your cover continues for now, but please call us to settle the instalment another way.
  - answer: 'no'
    title: Autumn choir songs
    text: |-
      From: maud@valechoir.example
      Subject: Autumn choir songs

      The new sheet music is in the members' folder. Altos, have a look at the second page, where the key changes. Pencils are provided.
  - answer: 'yes'
    title: Payment unsuccessful
    text: |-
      From: alerts@brindlebank.example
      Subject: Payment unsuccessful

      Your card payment to Hollin Garden Supplies failed because the security code was entered incorrectly. No money has been taken from your account.
- ask:
  - Is this about my car?
  - Does it say something is ready to be picked up?
  source: mail
  items:
  - answer: 'yes'
    title: All done
    text: |-
      From: workshop@tarnmotors.example
      Subject: All done

      The new clutch is in your hatchback and it drove well on the road test. Keys are at the front desk, so come by whenever suits you.
  - answer: 'no'
    title: Update on your car
    text: |-
      From: workshop@tarnmotors.example
      Subject: Update on your car

      Your car is not ready to be picked up yet. We found a cracked hose and have to keep it here until the replacement is fitted.
  - answer: 'no'
    title: Your glasses are ready
    text: |-
      From: desk@clearlens.example
      Subject: Your glasses are ready

      Your new reading glasses are ready to be picked up from our Mill Street branch. Allow ten minutes so that we can adjust the frames.
  - answer: 'yes'
    title: Votre voiture est prête
    text: |-
      From: atelier@garagevallin.example
      Subject: Votre voiture est prête

      Bonjour, la révision de votre voiture est terminée et les freins ont été changés. Vous pouvez venir la récupérer dès cet après-midi.
- ask: Is this an invoice?
  unless: Does it say it has already been paid?
  source: mail
  items:
  - answer: 'no'
    title: Invoice 2207
    text: |-
      From: billing@quillprint.example
      Subject: Invoice 2207

      Here is invoice 2207 for 500 business cards, total 48 euros. It was paid in full by card when you ordered, so just keep it for your records.
  - answer: 'yes'
    title: Invoice 0931
    text: |-
      From: office@pellplumbing.example
      Subject: Invoice 0931

      Please find your invoice for replacing the kitchen tap. The amount due is 135 pounds, payable by bank transfer within fourteen days.
  - answer: 'yes'
    title: June translation work
    text: |-
      From: noor@wordferry.example
      Subject: June translation work

      Here is my bill, number 64, for the completed brochure. Translation and proofreading: 420 euros including VAT. Kindly transfer this to my usual account by month end.
  - answer: 'no'
    title: Lunch spot
    text: |-
      From: ben@teamloft.example
      Subject: Lunch spot

      A dumpling place has opened across from the office. A few of us are trying it tomorrow at noon, and anybody is welcome to tag along.
- ask: Has one of my appointments been moved?
  also: Has one of my appointments been cancelled?
  source: mail
  items:
  - answer: 'yes'
    title: Thursday's haircut
    text: |-
      From: hello@snipwick.example
      Subject: Thursday's haircut

      Jo is on a course on Thursday, so we have put you down for Friday at ten instead. Sorry for the shuffle, and see you then.
  - answer: 'yes'
    title: Physio appointment cancelled
    text: |-
      From: desk@limberphysio.example
      Subject: Physio appointment cancelled

      Your appointment on Monday has been cancelled because your therapist has left the practice. We are unable to offer another date at present.
  - answer: 'no'
    title: Appointment reminder
    text: |-
      From: desk@aldervets.example
      Subject: Appointment reminder

      Biscuit's appointment is tomorrow at three, as booked. If it needs to be moved or cancelled, please ring us before the surgery closes tonight.
  - answer: 'yes'
    title: New appointment time
    text: |-
      From: advisers@brindlebank.example
      Subject: New appointment time

      We have moved your mortgage appointment from Tuesday morning to Wednesday at two. It is still at the Harbour Road branch with Mr Ashgrove.
- ask: Did someone sign in to my account from a new device?
  source: mail
  items:
  - answer: 'no'
    title: Take your notes anywhere
    text: |-
      From: tips@notefen.example
      Subject: Take your notes anywhere

      Getting a new device this winter? Just sign in to your account and all your notebooks will appear. Our app works on phones and tablets alike.
  - answer: 'no'
    title: Plot twelve
    text: |-
      From: gwen@allotments.example
      Subject: Plot twelve

      There is a heap of free woodchip by the main gate. Take as much as you like, and please put the wheelbarrow back in the shed afterwards.
  - answer: 'yes'
    title: Was this you?
    text: |-
      From: safety@notefen.example
      Subject: Was this you?

      Your password was just used to open your notebooks on a tablet we have never seen before, near Tallinn. If that wasn't you, change it now.
  - answer: 'no'
    title: Your reading year
    text: |-
      From: news@pagemoth.example
      Subject: Your reading year

      You finished nineteen books this year, and mysteries were your favourite. Here are three more detective stories that our editors think you might enjoy.
- ask: Is the Alder walnut desk in stock?
  source: page
  items:
  - answer: 'yes'
    title: Alder walnut desk
    text: |-
      Alder walnut desk. Solid top, two drawers and a cable tray. Only three left in our warehouse. Order by noon and yours leaves today. Add to basket.
  - answer: 'no'
    title: Alder walnut desk
    text: |-
      Alder walnut desk. Solid top with oiled finish. Sold out. Leave your email to hear when it returns. You may also like the Birch stool, in stock now.
  - answer: 'yes'
    title: Desks at Grainhouse
    text: |-
      Our desks: Moss pine desk, sold out. Alder walnut desk, in stock. Heron standing desk, discontinued. All our furniture comes with a ten-year guarantee.
  - answer: 'no'
    title: About Grainhouse
    text: |-
      Grainhouse began in a converted barn with two carpenters and one borrowed lathe. Today we employ twelve people and still sign each piece by hand before it leaves.
- ask: Is registration for the half marathon open?
  source: page
  items:
  - answer: 'no'
    title: Wexmoor Half Marathon
    text: |-
      Registration for the half marathon is not open yet, as we are still measuring the course. Volunteer registration is open now for marshals and water station helpers.
  - answer: 'yes'
    title: Wexmoor Half Marathon
    text: |-
      The wait is over, runners! Claim your bib today: fill in the entry form below, choose a shirt size and you are on the start list. Places are going quickly.
  - answer: 'yes'
    title: Mezza maratona di Valdoro
    text: |-
      Le iscrizioni alla mezza maratona sono aperte! Compila il modulo online e carica il certificato medico. La quota comprende pettorale, maglietta e ristoro finale per tutti.
  - answer: 'yes'
    title: Wexmoor Runners events
    text: |-
      Half marathon: registration is open to members and guests. Family fun run: full. Winter hill relay: details to follow. Changing rooms are available at the pavilion for all events.
- ask: Is the swimming pool closed?
  source: page
  items:
  - answer: 'no'
    title: Fernley Leisure Centre
    text: |-
      The sauna is closed this week for new benches. The swimming pool and gym are open as usual, with lane swimming every morning and family sessions after lunch.
  - answer: 'yes'
    title: Fernley Leisure Centre
    text: |-
      We have drained the water so that contractors can replace the cracked tiles. There will be no swimming here until further notice. Members may use Oxbury Baths meanwhile.
  - answer: 'no'
    title: Fernley cafe menu
    text: |-
      Our cafe now serves toasted sandwiches, soup and fresh smoothies. Bring your own cup for a discount on hot drinks. High chairs are available next to the counter.
  - answer: 'yes'
    title: Zwembad De Reiger
    text: |-
      Het zwembad is vanaf vandaag gesloten wegens een storing in de waterzuivering. Alle lessen vervallen tot nader bericht. Onze excuses voor het ongemak, wij houden u op de hoogte.
- ask: Does the shelter have a kitten up for adoption?
  source: page
  items:
  - answer: 'no'
    title: Hazel Lane Shelter cats
    text: |-
      All our kittens have now found homes, thank you! The only cat still up for adoption is Major, a dignified thirteen-year-old who likes radiators and quiet company.
  - answer: 'no'
    title: Hazel Lane Shelter donations
    text: |-
      We always need clean towels, blankets and newspapers. Leave them in the green bin beside reception. We cannot use feather duvets or pillows, so please recycle those elsewhere.
  - answer: 'yes'
    title: Hazel Lane Shelter new arrivals
    text: |-
      Meet Pickle, a ten-week-old tabby with an enormous purr. She is weaned, litter trained and looking for a family of her own. Apply below to take her home.
  - answer: 'no'
    title: Hazel Lane Shelter dogs
    text: |-
      Up for adoption: Rolo, a spaniel puppy who is as playful as a kitten. He needs a garden and plenty of walks. We are housing only dogs at present.
- ask: Does this hotel allow dogs?
  source: page
  items:
  - answer: 'yes'
    title: The Saltmarsh Hotel
    text: |-
      No need to leave your four-legged friend at home. Labradors and terriers alike get a basket in your room, a bone on arrival and a towel for muddy paws.
  - answer: 'no'
    title: Hotel Corvane house rules
    text: |-
      We love dogs, but we cannot have them anywhere in the hotel. Guests travelling with a dog may wish to contact Brackley Kennels, a short drive from the village.
  - answer: 'yes'
    title: Pinecrest Hotel questions
    text: |-
      Is parking free? Yes, behind the building. Are dogs allowed? Yes, in all ground floor rooms and the bar. Is breakfast included? Only with the flexible rate.
  - answer: 'no'
    title: Hotel Mirelle meeting rooms
    text: |-
      Our two meeting rooms have natural light, projectors and fast wireless internet. Coffee and pastries can be served on request, and our events team will arrange the seating.
- ask: Is a product being recalled?
  source: feed
  items:
  - answer: 'yes'
    title: Stop using Brewlin K2 kettles
    text: |-
      Brewlin is asking every owner of its K2 kettle to unplug it and return it to the shop, after reports that handles can detach and spill boiling water.
  - answer: 'no'
    title: Designer recalls her first product
    text: |-
      In a new interview, Edda Varnham recalls the product that made her name, a folding chair sketched on a napkin. It remains a bestseller thirty years on.
  - answer: 'yes'
    title: Rückruf für Müsliriegel
    text: |-
      Der Hersteller Kornhain ruft seine Haferriegel zurück, weil sie nicht gekennzeichnete Erdnüsse enthalten können. Kunden können die Packungen auch ohne Kassenbon in jeder Filiale abgeben.
  - answer: 'yes'
    title: Veltra recalls cycle helmets
    text: |-
      Veltra has announced a recall of its Breeze helmets because the chin buckle can open on impact. Owners will receive a free replacement from any authorised dealer.
- ask: Has the band Glass Otters announced a new album?
  source: feed
  items:
  - answer: 'no'
    title: Glass Otters rule out new album
    text: |-
      Singer Mina Thorle says Glass Otters have no new album planned and have not written anything since the last tour. The members are spending the year with their families.
  - answer: 'yes'
    title: Glass Otters break their silence
    text: |-
      Eleven fresh songs, recorded in a lighthouse, will arrive in October under the title Low Water, the trio revealed today. It is their first full-length since Paper Tides.
  - answer: 'no'
    title: Copper Wrens announce new album
    text: |-
      Copper Wrens, who once toured as the support act for Glass Otters, have announced their second album. Night Orchard comes out in spring on their own label.
  - answer: 'no'
    title: Five turntables tested
    text: |-
      We spent a month listening to five budget turntables. The best had a steady motor and a decent cartridge, while the worst skipped whenever somebody walked across the room.
- ask:
  - Is this about public transport?
  - Does it report a strike?
  source: feed
  items:
  - answer: 'yes'
    title: Tram drivers walk out
    text: |-
      Drivers stopped work at dawn in a dispute over shifts, leaving every Kelbury tram in the depot. Their union says they will stay on the picket line until talks resume.
  - answer: 'no'
    title: Bakery staff on strike
    text: |-
      Workers at the Dunmere bread factory began a strike this morning over pay. Supermarkets expect to have fewer sliced loaves on their shelves by the weekend.
  - answer: 'no'
    title: Electric buses arrive
    text: |-
      Twelve electric buses joined Kelbury's public transport fleet today. Passengers praised the quiet ride and striking green paint, and drivers said the new cabs were more comfortable.
  - answer: 'yes'
    title: Greve no metro
    text: |-
      Os trabalhadores do metro de Vale Claro estão hoje em greve por melhores salários. Todas as estações estão fechadas e a circulação só deverá ser retomada amanhã.
- ask: Is one company buying another?
  source: feed
  items:
  - answer: 'yes'
    title: The next chapter for Tallyfox
    text: |-
      We have signed an agreement to become part of Norvane Software, which will own all of Tallyfox from next month. Our team stays together and the app keeps its name.
  - answer: 'no'
    title: Why we like short meetings
    text: |-
      Last spring we cut our weekly planning session in half and started writing notes beforehand. Here is what improved, what got worse and what we would try next.
  - answer: 'no'
    title: Halden Foods buys new ovens
    text: |-
      Halden Foods is buying six industrial ovens from another local company, Ferrow Engineering. The equipment will let the family firm double its output of frozen pies.
  - answer: 'yes'
    title: Marrick to buy rival
    text: |-
      Garden centre chain Marrick is buying its smaller competitor Greenhollow Limited, the two companies confirmed on Monday. All the shops are expected to remain open after the takeover.
- ask: Do I need to bring something to this?
  source: calendar
  items:
  - answer: 'yes'
    title: Street potluck
    text: |-
      Saturday at six, in the courtyard. Every household turns up with one dish to share and their own plates. You are down for a salad. Tables are provided.
  - answer: 'no'
    title: Watercolour taster
    text: |-
      Tuesday evening in the library annexe. You do not need to bring anything, as paints, brushes, paper and aprons are all supplied. Complete beginners are very welcome.
  - answer: 'yes'
    title: Passport renewal
    text: |-
      Town hall, counter four, Wednesday at nine. Please bring your old passport and one recent photograph. Take a number from the machine in the lobby when you arrive.
  - answer: 'no'
    title: Focus time
    text: |-
      Recurring block on Thursday mornings. Chat notifications are muted and meeting requests are declined automatically. No location and no other attendees. Ends at lunchtime each week.
- ask: Do these notes record a decision being made?
  source: file
  items:
  - answer: 'yes'
    title: design-sync.md
    text: |-
      Compared the two logos again. Rafa liked the blue and Tilde the green. After a show of hands we are going with green, and that is final.
  - answer: 'no'
    title: office-move.md
    text: |-
      Long discussion about the decision on moving offices. Some prefer the centre, others want parking. Nothing was settled, and all the options are still on the table.
  - answer: 'yes'
    title: committee-minutes.txt
    text: |-
      Present: Anouk, Felix, Sunita and Bram. The committee decided to hold the summer fair indoors this year. The vote was unanimous and the meeting ended at eight.
  - answer: 'yes'
    title: mote-anteckningar.txt
    text: |-
      Styrelsen diskuterade cykelförrådet och beslutade att byta ut låset mot ett kodlås. Alla närvarande röstade för förslaget. Mötet avslutades därefter med kaffe och kanelbullar.
- ask: Does this file contain someone's home address?
  source: file
  items:
  - answer: 'no'
    title: signup-form-spec.md
    text: |-
      The form needs fields for name, phone and home address. The address field must allow several lines. Never write anyone's home address to the application log.
  - answer: 'yes'
    title: card-list.txt
    text: |-
      Cards to send this winter. Aunt Rosalind has moved and now lives at 14 Tansy Close, Upper Wendle, WX4 2QP. She likes the ones with robins on them.
  - answer: 'no'
    title: packing.txt
    text: |-
      Camping weekend: tent, pegs, mallet, two sleeping bags, stove, matches, head torch, spare socks, rain jackets, playing cards and the big blue water container from the cellar.
  - answer: 'no'
    title: chapter-three.txt
    text: |-
      The fog had not lifted by noon. Marit rowed on regardless, counting her strokes and listening for the bell on the far side of the lake.
- ask: Did the backup fail?
  source: command
  items:
  - answer: 'no'
    title: nightly-backup output
    text: |-
      Starting backup of /home/shared
      Connection failed, retrying in 5 seconds
      Connected to vault.example
      Uploaded 412 files, 0 failed
      Snapshot saved and verified
      Backup completed successfully
  - answer: 'yes'
    title: nightly-backup output
    text: |-
      Scanning /home/shared for changes
      Found 388 changed files
      Writing archive to /mnt/vault
      write: No space left on device
      Removing partial archive
      Aborted, no snapshot was created
  - answer: 'no'
    title: nightly-backup output
    text: |-
      Opening repository at /mnt/vault
      Scanning /home/shared for changes
      Added 27 new files and 9 changed files
      Snapshot 7c1e saved
      Integrity check passed, exit status 0
  - answer: 'yes'
    title: nightly-backup output
    text: |-
      Backup report for laptop photos
      Files copied: 0
      Files skipped: 0
      Errors: 1
      Could not open destination: permission denied
      Nothing was written
      Result: backup FAILED
