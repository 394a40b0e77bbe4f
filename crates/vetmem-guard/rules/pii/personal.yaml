# Documents, dates, addresses and names, which only the words around them give away.
terms:
  month: |-
    (jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,7}\.?
    (märz|mai|okt|dez|févr|avr|juin|juil|août|déc|ene|abr|ago|dic|gen|giu|lug|set|ott|fev|out)[a-z]{0,7}\.?
  day: \d\d?(st|nd|rd|th)?
  place: '[A-Z][a-z\x80-\xff]{2,24}'
  street: |-
    St|Street|Ave|Avenue|Rd|Road|Blvd|Boulevard|Ln|Lane|Dr|Drive|Way|Ct|Court|Pl|Place|Sq
    Square|Terrace|Close|Crescent|Highway|Hwy|Parkway|Pkwy|Circle|Trail|Row|Gardens
  street_ending: stra(ss|\xc3\x9f)e|str\.|weg|gasse|platz|straat|laan|gatan|gata|vej|veien|katu
  rest: (\.?,? (Apt|Apartment|Suite|Unit|Flat)\.? ?#?\w{1,6})?(,\s([A-Z][a-z]{1,20},? ){1,3}[A-Z]{2} \d{5}(-\d{4})?)?
  people: |-
    Afghan|Albanian|Algerian|American|Angolan|Arab|Argentin(e|ian)|Armenian|Australian|Austrian|Azerbaijani|Bangladeshi|Basque
    Belarusian|Belgian|Bolivian|Bosnian|Brazilian|British|Briton|Bulgarian|Burmese|Cambodian|Cameroonian|Canadian|Catalan|Chilean
    Chinese|Colombian|Congolese|Croatian|Cuban|Cypriot|Czech|Dan(e|ish)|Dominican|Dutch|Ecuadorian|Egyptian|Emirati|English|Eritrean
    Estonian|Ethiopian|Filipin[oa]|Finn(ish)?|French|Georgian|German|Ghanaian|Greek|Guatemalan|Haitian|Honduran|Hungarian|Icelandic
    Indian|Indonesian|Iranian|Iraqi|Irish|Israeli|Italian|Ivorian|Jamaican|Japanese|Jordanian|Kazakh|Kenyan|Korean|Kurd(ish)?|Kuwaiti
    Latvian|Lebanese|Libyan|Lithuanian|Malaysian|Maltese|Mexican|Moldovan|Mongolian|Moroccan|Nepal(i|ese)|New Zealander|Nigerian
    Norwegian|Pakistani|Palestinian|Persian|Peruvian|Polish|Portuguese|Puerto Rican|Qatari|Roma|Romanian|Russian|Rwandan|Salvadoran
    Saudi|Scot(tish)?|Senegalese|Serb(ian)?|Singaporean|Slovak|Slovenian|Somali|Spaniard|Spanish|Sri Lankan|Sudanese|Swed(e|ish)|Swiss
    Syrian|Taiwanese|Tamil|Tanzanian|Thai|Tibetan|Tunisian|Turk(ish)?|Ugandan|Ukrainian|Uruguayan|Uyghur|Uzbek|Venezuelan|Vietnamese
    Welsh|Yemeni|Zambian|Zimbabwean|African|Asian|European|Hispanic|Latin[oa]
  faith: |-
    agnostic|anglican|atheist|baptist|buddhist|catholic|christian|evangelical|hindu|jain|jew(ish)?|lutheran|methodist|mormon|muslim
    presbyterian|protestant|quaker|shia|shiite|sikh|sunni|taoist|anarchist|communist|fascist|libertarian|marxist|socialist
rules:
  - id: group
    category: NRP
    patterns: ['\b({people}|(?i:{faith})|Conservative|Democrat|Liberal|Orthodox|Republican|Tory|Tories)s?\b']
    score: 0.7
    matches: ['She is «Kenyan», a «muslim» and votes «Republican».']
    passes: [Polished and liberal with the salt.]

  - id: medical_license
    category: MEDICAL_LICENSE
    digits: 7
    patterns: ['\b[ABCDEFGHJKLMPRSTUX][A-Z9]\d{7}\b']
    check: dea
    matches: [DEA number «AB1234563»]
    passes: [DEA number AB1234564, part AB1234563]

  - id: passport
    category: US_PASSPORT
    digits: 6
    patterns: ['\b[A-Z]{0,2}\d{6,9}\b']
    check: whole
    score: 0.7
    labels: [passport, reisepass, passeport, pasaporte, passaporto, passaporte, 护照]
    matches: [Passport no. «X1234567»]
    passes: [part X1234567]

  - id: driver_license
    category: US_DRIVER_LICENSE
    digits: 3
    patterns: ['\b[A-Z]{0,5}\d[\dA-Z-]{4,17}\b']
    check: licence
    score: 0.7
    labels: [driver, driving, dl, dln]
    matches: ["driver's license: «D123-4567-8901»"]
    passes: [The driver 5123456 crashed.]

  - id: bank_account
    category: US_BANK_NUMBER
    digits: 8
    patterns: ['\b\d{8,17}\b']
    check: directly_labelled
    score: 0.7
    labels: [bank, account, acct, routing, aba]
    matches: [routing number «021000021»]
    passes: [account_id 123456789012, AWS account 123456789012, The account holds 12500000 points.]

  - id: personal_date
    category: DATE_TIME
    digits: 1
    patterns:
      - '(?i)\b\d{1,4}[./-](\d\d?|{month})[./-]\d{1,4}(T[\d:.]{5,16}Z?)?\b'
      - '(?i)\b({day}\.? (of |de )?{month}((,| de)? \d{4})?|{month}( {day}\b(,? \d{4})?|,? \d{4}))\b'
    check: whole
    score: 0.7
    labels: &life [born, birth, birthday, birthdate, dob, dateofbirth, he died, she died, who died, death, married, admitted,
      discharged, diagnosed, geburtsdatum, geboren, naissance, nacimiento, nascita, nascimento]
    matches: [She was born on «3 March 1984»., 'DOB: «03/04/1984»', 'born «May 3rd, 1984»',
      'DOB: «04-Mar-1984»', geboren am «3. März 1984», 'dob=«1984-03-04T00:00:00Z»']
    passes: [It shipped on 3 March 2024., born in May, The server died 2024-03-01 at noon.]

  - id: personal_date
    category: DATE_TIME
    digits: 4
    patterns: ['\b(19|20)\d\d\b']
    check: whole
    score: 0.7
    labels: *life
    matches: [She was born in Lyon in «1984».]
    passes: [The worker died after 2000 requests.]

  - id: street_address
    category: LOCATION
    patterns:
      - '\b\d{1,6}[A-Za-z]?,? (([A-Z][\w''.\x80-\xff-]{0,24}|\d{1,3}(st|nd|rd|th)) ){1,4}{street}\b{rest}'
      - '\b(\d{1,4},? )?([Rr]ue|Via|Calle|Rua|Avenida|Piazza) ([a-z]{1,5} ){0,2}{place}( {place})?,? \d{1,4}\b{rest}'
      - '\b\d{1,4},? [Rr]ue ([a-z]{1,5} ){0,2}{place}{rest}'
      - '\b({place}{street_ending} \d{1,4}[a-z]?\b|P\.? ?O\.? Box \d{1,6}){rest}'
    unless: ['(Hard|Flash|Disk|USB|Google|Shared|Test) Drive|(Supreme|High|District|Federal|Appeals) Court']
    score: 0.7
    matches: ['Ship to «221B Baker Street, Flat 2» today', in der «Gartenstraße 12».]
    passes: [Take 2 steps down the street., Buy a 2 TB Hard Drive.]

  - id: address.field
    category: LOCATION
    field: '(?i)\b((home|street|postal|mailing|billing|shipping)[ _-]?address|street)$'
    patterns: ['[^\n]{5,200}']
    score: 0.7
    matches: ["id,home_address\n7,\"«4, quai des Brumes»\""]
    passes: ["id,ip_address\n7,203.0.113.9"]

  - id: postcode
    category: LOCATION
    digits: 4
    patterns: ['\b\d{4,6}(-\d{3,4})?\b']
    check: directly_labelled
    score: 0.7
    labels: [zip, zipcode, postcode, postal]
    matches: [ZIP «94107»]
    passes: [94107 rows, The zip weighs 20480 bytes.]

  - id: postcode
    category: LOCATION
    digits: 2
    patterns: ['\b[A-Z]{1,2}\d[A-Z\d]? \d[ABD-HJLNP-UW-Z]{2}\b']
    unless: ['\d \d[GT]B\b']
    score: 0.6
    matches: [London «NW1 6XE»]
    passes: [NW1 6X, an S3 1TB bucket]

  - id: title
    category: PERSON
    words: [mr, 'ms ', ms., miss, 'dr ', dr., prof]
    patterns: ['\b(Mrs?|Ms|Miss|Dr|Prof)\.? (?<value>[A-Z])']
    check: name
    unless: ['Cache Miss|Miss (Rate|Ratio|Count)']
    score: 0.6
    matches: [Ask Dr. «Zoë O'Hara» first]
    passes: [Miss the train., Cache Miss Rate]

  # The model was trained on news, and so misses names typed in lower case.
  - id: introduction
    category: PERSON
    words: [name is]
    patterns: ['(?i)\bmy ((first|last|full|maiden) )?name is:? (?<value>\S)']
    check: name
    score: 0.6
    matches: ['hi, my name is «priya» and i need help']
    passes: [My name is misspelled.]

  - id: name.field
    category: PERSON
    field: '(?i)\b((first|last|given|family|middle|maiden|customer|patient|employee)[ _-]?name|surname)$'
    patterns: ['[A-Za-z\x80-\xff][^\n]{1,80}']
    score: 0.7
    matches: ["id,first_name\n7,«priya»"]
    passes: ["id,file_name\n7,report"]
