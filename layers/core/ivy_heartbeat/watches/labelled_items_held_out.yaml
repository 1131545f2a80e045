# These items are invented and model-labelled. They are a held-out test set and are not for tuning.
# Where a group has a list of questions, `unless` or `also`, the answer says whether the user should be told in the end.
- ask: Do I have to go and collect a parcel?
  source: mail
  items:
  - answer: 'yes'
    title: Sorry we missed you
    text: |-
      From: Swiftpost <notice@swiftpost.example>
      Subject: Sorry we missed you

      Nobody was home, so your box from Tarn Books is being held behind the counter at Alder Street Newsagents. Bring photo ID. We will not try your address again.
  - answer: 'no'
    title: Parcel collected
    text: |-
      From: Swiftpost <notice@swiftpost.example>
      Subject: Parcel collected

      Thanks for coming to collect your parcel from the Mill Lane locker. Your pickup code is now used up. We hope to see you again.
  - answer: 'yes'
    title: Ihre Sendung ist da
    text: |-
      From: Blitzversand <info@blitz.example>
      Subject: Ihre Sendung ist da

      Ihre Sendung liegt im Schließfach am Nordbahnhof für Sie bereit. Öffnen Sie das Fach mit dem Code 4471. Nicht entnommene Sendungen gehen an den Absender zurück.
  - answer: 'yes'
    title: Your order has arrived
    text: |-
      From: Fernway Couriers <track@fernway.example>
      Subject: Your order has arrived

      Your order from Pot and Pan has been delivered to our Ferry Road depot, as you chose. It is waiting for you there. Show this barcode at the desk.
- ask: Is a subscription of mine getting more expensive?
  source: mail
  items:
  - answer: 'no'
    title: Our prices are going up, but not yours
    text: |-
      From: Notewell <team@notewell.example>
      Subject: Our prices are going up, but not yours

      Subscriptions will be more expensive for new customers from spring. As an existing member you keep your current rate for life.
  - answer: 'yes'
    title: An update to your membership
    text: |-
      From: Reelhouse <hello@reelhouse.example>
      Subject: An update to your membership

      We have added hundreds of films and a new kids' section. To keep investing in the stories you love, we are raising your monthly fee, starting with your next bill. Thank you for being with us.
  - answer: 'no'
    title: Your plan has renewed
    text: |-
      From: Boxcloud <billing@boxcloud.example>
      Subject: Your plan has renewed

      Your Family storage subscription has renewed at the same price as before. You can find the invoice under Account, then Billing.
  - answer: 'yes'
    title: Évolution de votre forfait
    text: |-
      From: Mobilune <clients@mobilune.example>
      Subject: Évolution de votre forfait

      Bonne nouvelle, votre forfait s'enrichit de 20 Go. En contrepartie, votre mensualité augmentera de 3 € dès la prochaine facture.
- ask:
  - Is this from my child's school?
  - Does it ask me to do something?
  source: mail
  items:
  - answer: 'yes'
    title: Year 4 farm visit
    text: |-
      From: Oakmere Primary <office@oakmere.example>
      Subject: Year 4 farm visit

      Dear parents, the class is very excited about the farm. We still have no consent slip for Nell. Please sign it and put it in her book bag.
  - answer: 'no'
    title: Well done, choir
    text: |-
      From: Oakmere Primary <office@oakmere.example>
      Subject: Well done, choir

      Dear parents, our school choir came second at the county festival. The children sang beautifully and we are very proud of every one of them.
  - answer: 'no'
    title: Does your child need school shoes?
    text: |-
      From: Stompers Shoes <offers@stompers.example>
      Subject: Does your child need school shoes?

      Do something nice for growing feet. Book a free fitting at our shop today and get a school bag with every pair.
  - answer: 'yes'
    title: Piojos en clase
    text: |-
      From: Colegio Los Almendros <tutoria@almendros.example>
      Subject: Piojos en clase

      Estimada familia: hemos detectado piojos en el grupo de su hijo Iker. Les rogamos que le revisen la cabeza esta noche y nos avisen si encuentran algo.
- ask: Is this from my landlord?
  also: Is the water or power going to be shut off at my home?
  source: mail
  items:
  - answer: 'yes'
    title: Your tenancy
    text: |-
      From: Edwin Marlock <edwin@example.org>
      Subject: Your tenancy

      Hello, you have looked after my flat very well and the rent has always come on time, so I am happy to renew your lease. I will post the papers.
  - answer: 'yes'
    title: Planned work in your street
    text: |-
      From: Vale Grid <works@valegrid.example>
      Subject: Planned work in your street

      Our engineers are replacing a cable on Wednesday. Your house will be without electricity for the whole morning. Keep the freezer closed and charge your phone beforehand.
  - answer: 'no'
    title: Is your landlord covered?
    text: |-
      From: Shieldly Insurance <promo@shieldly.example>
      Subject: Is your landlord covered?

      Your landlord insures the building, but not your things. Our renters' policy covers theft, water damage and power surges at home. Get a quote today.
  - answer: 'no'
    title: Pool closed
    text: |-
      From: Lindon Leisure Centre <desk@lindon.example>
      Subject: Pool closed

      The water will be shut off at the leisure centre on Saturday while we fit new showers. The gym stays open as usual.
- ask: Is someone inviting me to a job interview?
  source: mail
  items:
  - answer: 'no'
    title: Your application
    text: |-
      From: Brindle Labs <people@brindle.example>
      Subject: Your application

      Thank you for applying for the analyst job. We had many strong candidates and regret that we are unable to invite you to an interview on this occasion.
  - answer: 'yes'
    title: Next steps
    text: |-
      From: Odile Varn <odile@quillon.example>
      Subject: Next steps

      Hi, the team liked your CV. Our hiring manager would love to talk with you about the designer role over video. Pick any slot that suits you in my calendar.
  - answer: 'no'
    title: Ace your next job interview
    text: |-
      From: CareerKite <news@careerkite.example>
      Subject: Ace your next job interview

      You are invited to our free webinar! Coach Remy Tull explains the ten questions that interviewers love most, and how to answer them.
  - answer: 'no'
    title: Candidatura ricevuta
    text: |-
      From: Selezione <lavoro@vetrina.example>
      Subject: Candidatura ricevuta

      Abbiamo ricevuto il suo curriculum. Questo è un messaggio automatico. Se il profilo risulterà adatto, la contatteremo in futuro per un eventuale colloquio.
- ask: Can I buy tickets now?
  source: page
  items:
  - answer: 'yes'
    title: The Paper Herons at Dock Hall
    text: |-
      The Paper Herons, live at Dock Hall, with support from Mina Roake. Balcony: sold out. Standing: a few left, 32 EUR. Choose quantity. Add to basket.
  - answer: 'no'
    title: Larkfield Festival tickets
    text: |-
      Want to buy tickets? Sign up now and we will email you the moment sales open. The line-up, camping details and prices are still to be announced.
  - answer: 'yes'
    title: 月見座 春公演
    text: |-
      月見座の春公演「海辺の手紙」は、ただいま一般販売を受付中です。S席、A席ともに空席がございます。ご希望の座席を選んで、お支払いへお進みください。
  - answer: 'no'
    title: An evening with Tobin Ashe
    text: |-
      An evening with Tobin Ashe at the Corn Rooms. Tickets 24 GBP. Every seat has now been taken and the waiting list is closed. Thank you for the amazing response.
- ask: Is the practice taking new patients?
  source: page
  items:
  - answer: 'no'
    title: New patients - Rowan Dental
    text: |-
      New patients: we have always enjoyed welcoming new patients to the practice. Since Dr Pell retired, however, our list is full and registration is paused until further notice.
  - answer: 'yes'
    title: Harbour Surgery news
    text: |-
      Dr Anouk Ferrel has joined us, and our books are open again. If you live in the area and need a family doctor, fill in the registration form at reception.
  - answer: 'yes'
    title: Huisartsenpraktijk De Wilg
    text: |-
      Welkom bij De Wilg. De patiëntenstop is opgeheven. Woont u in de wijk en zoekt u een huisarts? Dan kunt u zich vanaf nu weer online inschrijven.
  - answer: 'yes'
    title: Millbrook Dental
    text: |-
      Our car park is closed for resurfacing and we no longer open on Saturdays. Not with us yet? We have room for both adults and children, so call to join and book your first check-up.
- ask:
  - Is this a flat for rent?
  - Are pets allowed?
  source: page
  items:
  - answer: 'yes'
    title: Two bedrooms by the canal
    text: |-
      Bright second-floor apartment with two bedrooms and a balcony. 1,150 a month, unfurnished, long lease. Your cat or dog is welcome to move in with you.
  - answer: 'no'
    title: Flat for rent, Weaver Street
    text: |-
      One-bedroom flat for rent opposite the park and next to a pet shop. New kitchen, bikes allowed in the hallway. Sorry, the owner does not accept animals of any kind.
  - answer: 'no'
    title: Garden flat, Elm Court
    text: |-
      Ground-floor flat with a private garden, pets allowed. Offers over 240,000. No onward chain. Ideal for first-time buyers who are tired of paying rent.
  - answer: 'yes'
    title: T2 em Vila Serena
    text: |-
      Arrenda-se apartamento T2 com varanda e muita luz, perto da estação. Renda mensal de 850 €. Aceitam-se animais de estimação. Não é permitido fumar.
- ask: Is the service having problems right now?
  source: page
  items:
  - answer: 'no'
    title: Pennant status
    text: |-
      Resolved: the service was having problems with logins and many users saw errors. We rolled back the faulty change and everything is working normally again. A full report will follow.
  - answer: 'yes'
    title: Pennant status
    text: |-
      Website: operational. Billing: operational. Uploads: some customers are seeing files hang or time out. Our engineers have found the cause and are working on a fix.
  - answer: 'no'
    title: Corvid Mail status
    text: |-
      All systems operational. Having problems right now? Contact support or subscribe to incident updates. No incidents have been reported and no maintenance is planned.
  - answer: 'yes'
    title: Tillpoint status
    text: |-
      Update: we thought the earlier fix had worked, but card payments are once more being declined at many terminals. Please take cash while we investigate further.
- ask: Does this release fix a security problem?
  source: feed
  items:
  - answer: 'yes'
    title: Larder 3.4.2
    text: |-
      Adds a dark theme and Polish translations. A crafted share link could let anyone read other users' private files without logging in; this is no longer possible. Also speeds up thumbnails.
  - answer: 'no'
    title: Larder 3.5.0
    text: |-
      This release fixes a layout problem on the Security settings page, where the heading was set in the wrong font. It also adds CSV export and a new icon.
  - answer: 'yes'
    title: Tinyhttp 1.9.7
    text: |-
      Patches a heap overflow in the header parser that allowed a remote attacker to run code on the server. Thanks to Ilse Brandvold for reporting it privately.
  - answer: 'yes'
    title: Plotkin 0.12
    text: |-
      Fixes legends overlapping the axis on narrow charts and corrects the rounding of tick labels. Tooltips are now escaped, which closes a cross-site scripting hole.
- ask: Is this a recipe?
  unless: Does it have meat or fish in it?
  source: feed
  items:
  - answer: 'yes'
    title: A pot of something warm
    text: |-
      Soften an onion in olive oil, add cumin, red lentils and a tin of tomatoes, then cover with water. Simmer until thick and finish with lemon. So filling that nobody will miss the meat.
  - answer: 'no'
    title: Green garden pasta
    text: |-
      Our favourite vegetable recipe. Melt six anchovies in olive oil with garlic, add broccoli and peas, then toss with hot spaghetti and plenty of black pepper.
  - answer: 'no'
    title: Why I stopped writing recipes
    text: |-
      After years of vegetarian recipe writing I am taking a break. In this essay I talk about burnout, the pressure of pretty photographs and what comes next for the blog.
  - answer: 'yes'
    title: Placki ziemniaczane
    text: |-
      Zetrzyj kilogram ziemniaków i jedną cebulę, dodaj jajko, dwie łyżki mąki i sól. Smaż na oleju rzepakowym z obu stron na złoty kolor. Podawaj ze śmietaną.
- ask: Is a road going to be closed?
  source: feed
  items:
  - answer: 'yes'
    title: Half marathon this Sunday
    text: |-
      Runners will take over Castle Avenue this Sunday. No vehicles will be let through between the bridge and the market, and drivers should follow the signed diversion.
  - answer: 'no'
    title: Quarry Road library to be closed
    text: |-
      The library on Quarry Road is going to be closed for redecoration next week. Traffic and parking are not affected. Books can be returned at the town hall.
  - answer: 'no'
    title: Stadtrat kippt Sperrung
    text: |-
      Die geplante Sperrung der Lindenstraße ist vom Tisch. Die Leitungen werden stattdessen unter dem Park verlegt, die Straße bleibt in beide Richtungen durchgehend befahrbar.
  - answer: 'yes'
    title: Obras en la calle del Olmo
    text: |-
      El ayuntamiento cortará al tráfico la calle del Olmo a partir del próximo lunes para renovar el asfalto. Los autobuses se desviarán por la avenida del Puerto.
- ask:
  - Is this a product recall?
  - Is it about something for babies or children?
  source: feed
  items:
  - answer: 'yes'
    title: Notice to owners of the Snugwell cot
    text: |-
      The side rail of the Snugwell Dream cot can come loose and trap a sleeping infant. The maker is taking back all units. Stop using it and return it for a full refund.
  - answer: 'no'
    title: Product recall - Torvik chainsaw
    text: |-
      Torvik is recalling its professional forestry chainsaw because the chain brake can fail. Owners should stop using it and take it to a dealer for a free replacement.
  - answer: 'no'
    title: The best products for babies
    text: |-
      Parents recall the products that got them through the first year with their children. A soft sling, a night light and a folding bath top our readers' list of favourites.
  - answer: 'no'
    title: Rappel de bière brune
    text: |-
      La brasserie du Vallon rappelle un lot de bière brune, car les bouteilles risquent d'éclater. Les clients sont invités à les rapporter en magasin pour être remboursés.
- ask: Is this a medical appointment?
  source: calendar
  items:
  - answer: 'yes'
    title: Dr Okonde, knee
    text: |-
      Dr Okonde, knee
      Location: Westgate Clinic, second floor
      Going over the scan and taking the stitches out. Wear shorts and bring the list of tablets.
  - answer: 'no'
    title: Appointment with Halden Medical
    text: |-
      Appointment with Halden Medical
      Location: Our office, room 2
      Sales pitch to their purchasing team for our payroll software. Farida does the demo and I cover pricing.
  - answer: 'yes'
    title: Prise de sang
    text: |-
      Prise de sang
      Lieu : Laboratoire des Tilleuls
      Venir à jeun, avec l'ordonnance et la carte d'assurance. Contrôle de la thyroïde et du cholestérol.
  - answer: 'no'
    title: Annual check-up
    text: |-
      Annual check-up
      Location: Brannock Motors
      Oil, brakes and tyres. Mention the rattle in the back door and leave the keys at the front desk.
- ask: Do I need to bring or prepare something for this?
  unless: Is it cancelled?
  source: calendar
  items:
  - answer: 'yes'
    title: Street supper
    text: |-
      Street supper
      Location: Noor's garden
      Everyone contributes one dish, and you are down for dessert. If it rains we will simply move into the kitchen.
  - answer: 'no'
    title: Pottery taster
    text: |-
      Pottery taster
      Location: Kiln Yard Studio
      No need to bring or prepare anything. Clay, tools and aprons are all provided, so just turn up and enjoy it.
  - answer: 'no'
    title: Budget review
    text: |-
      Budget review
      Update: called off, as Henrike is ill. It will not be rescheduled.
      Original note: prepare three slides on your team's spending and bring printed copies.
  - answer: 'yes'
    title: Board meeting
    text: |-
      Board meeting
      Location: Top floor
      You are presenting the hiring plan. Please have your slides finished and read the auditor's report before you come.
- ask:
  - Is this a work meeting?
  - Do I have to be there in person?
  source: calendar
  items:
  - answer: 'yes'
    title: Contract talks with Ardent Freight
    text: |-
      Contract talks with Ardent Freight
      Location: Client's head office, Pier Road
      Our whole account team is expected on site. There is no dial-in. Pick up your visitor badge at reception.
  - answer: 'no'
    title: Sprint planning
    text: |-
      Sprint planning
      Location: https://meet.example.org/sprint
      This work meeting used to be in person, but is now video only. Join from wherever you are and have the backlog open.
  - answer: 'no'
    title: Meeting Saskia for brunch
    text: |-
      Meeting Saskia for brunch
      Location: Café Juniper
      Finally seeing my little sister in person again! Table is booked by the window. Absolutely no talking about work.
  - answer: 'yes'
    title: Avdelningsmöte
    text: |-
      Avdelningsmöte
      Plats: Kontoret, rum Eken
      Chefen går igenom kvartalets mål och nya kundprojekt. Alla anställda måste vara på plats, det går inte att delta på distans.
- ask: Did the backup fail?
  source: file
  items:
  - answer: 'no'
    title: backup.log
    text: |-
      02:00 backup started
      02:03 upload of chunk 18 failed, retrying
      02:04 chunk 18 uploaded
      02:11 snapshot saved and verified, all files present, exit status 0
  - answer: 'yes'
    title: nightly.log
    text: |-
      02:00 starting nightly copy of /home
      02:01 scanning finished successfully
      02:06 write /mnt/vault/data: no space left on device
      02:06 giving up, no snapshot was written
  - answer: 'no'
    title: backup-summary.txt
    text: |-
      Backup summary for host wren
      Files copied: 8412
      Files failed: 0
      Errors: none
      Integrity check: passed
      Old snapshots pruned as planned
  - answer: 'yes'
    title: sicherung.log
    text: |-
      03:00 Datensicherung gestartet
      03:00 Verbindung zu nas.example.org wird aufgebaut
      03:02 Anmeldung verweigert, Zugangsdaten abgelaufen
      03:02 Vorgang abgebrochen, es wurden keine Dateien übertragen
- ask: Was Maren given a task?
  source: file
  items:
  - answer: 'yes'
    title: notes/standup.md
    text: |-
      Release is on track. Odo showed the new search page. We agreed that Maren will chase the printer for a quote and report back. Lunch moves to Friday.
  - answer: 'no'
    title: notes/planning.md
    text: |-
      Maren gave Felix the task of updating the onboarding guide. Felix will also book the room. Maren is off on holiday and takes on nothing this round.
  - answer: 'no'
    title: notes/retro.md
    text: |-
      Everyone thanked Maren for the cake. The team felt that the launch went smoothly. Actions: Odo to archive the old tickets, Suvi to write to the customer.
  - answer: 'yes'
    title: notes/committee.md
    text: |-
      Summer fair, who does what:
      - Posters: Felix
      - Getting the permit from the council: Maren
      - Music: still open
      The treasurer's report was approved.
- ask: Is a disk failing?
  source: command
  items:
  - answer: 'yes'
    title: dmesg
    text: |-
      ata2.00: error: { UNC }
      sd 1:0:0:0: [sdb] Sense Key: Medium Error
      sd 1:0:0:0: [sdb] Unrecovered read error - auto reallocate failed
      I/O error, dev sdb, sector 9120448
  - answer: 'no'
    title: smartctl -H -A /dev/sda
    text: |-
      SMART overall-health self-assessment test result: PASSED
      ATTRIBUTE_NAME TYPE WHEN_FAILED RAW_VALUE
      Reallocated_Sector_Ct Pre-fail - 0
      Current_Pending_Sector Old_age - 0
      No disk errors logged
  - answer: 'yes'
    title: zpool status
    text: |-
      pool: tank
      state: DEGRADED
      status: One or more devices are faulted in response to persistent errors.
      action: Replace the faulted device.
      sda ONLINE
      sdc FAULTED too many errors
  - answer: 'no'
    title: health-check
    text: |-
      disk sda: healthy
      disk sdb: healthy
      memory: ok
      time sync: FAILING, cannot reach ntp.example.org
      summary: one check is failing, see above
- ask:
  - Did a deploy go wrong?
  - Is this about production?
  source: command
  items:
  - answer: 'yes'
    title: shipit status
    text: |-
      app: checkout
      env: prod
      pushing build 7c1e to all instances
      new instances never became healthy
      rollout aborted, reverted to the previous build
  - answer: 'no'
    title: shipit status
    text: |-
      app: checkout
      env: staging
      deploy failed: migration 0042 could not add the column
      staging was rolled back to the previous build
  - answer: 'no'
    title: shipit status
    text: |-
      app: search
      env: production
      deploying change "fix wrong error message on empty query"
      all instances healthy, smoke tests passed, deploy complete
  - answer: 'yes'
    title: estado-despliegue
    text: |-
      aplicación: tienda
      entorno: producción
      descargando la imagen nueva del registro
      error: imagen no encontrada
      despliegue interrumpido, la versión nueva no se ha instalado
- ask: Does the machine need a reboot?
  source: command
  items:
  - answer: 'yes'
    title: update-report
    text: |-
      Setting up linux-image-generic ... done
      Setting up openssl ... done
      The new kernel is installed but not yet running.
      *** System restart required ***
  - answer: 'no'
    title: update-report
    text: |-
      Checking whether the machine needs a reboot...
      Running kernel is up to date.
      Processor microcode is up to date.
      No services are using outdated libraries. Nothing to do.
  - answer: 'no'
    title: update-report
    text: |-
      Updated the web browser and two font packages.
      Close and reopen the browser to use the new version.
      No system components were changed, and the computer can keep running.
  - answer: 'no'
    title: maintenance-log
    text: |-
      reboot requested by admin after kernel update
      machine went down for reboot
      machine is back up, new kernel loaded
      all services started, pending actions: none
