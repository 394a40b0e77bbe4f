# National identifiers. One whose shape and checksum tell it from other numbers is found anywhere,
# and a bare run of digits only beside its label.
terms:
  itin_group: 5\d|6[0-5]|7\d|8[0-8]|9[0-24-9]
  omocode: '[\dLMNP-V]'
rules:
  - id: ssn
    category: US_SSN
    digits: 9
    patterns: ['\b(\d{3}[ .-]\d\d[ .-]\d{4}|\d{9})\b']
    check: ssn
    alone: true
    labels: [ssn, social, social security, tin, taxpayer, tax id, national id]
    matches: ['«536-22-1234»', 'my ssn is «536221234»', "id;SSN\n7;«536221234»"]
    passes: [000-00-0000, 536221234 rows, 912-70-1234]

  - id: itin
    category: US_ITIN
    digits: 9
    patterns: ['\b9\d\d-{itin_group}-\d{4}\b']
    check: whole
    matches: ['«931-78-4410»']
    passes: [931-45-4410]

  - id: itin.bare
    category: US_ITIN
    digits: 9
    patterns: ['\b9\d\d ?{itin_group} ?\d{4}\b']
    check: whole
    labels: [itin, tin, taxpayer, tax id, ssn]
    matches: ['ITIN: «931784410»']
    passes: [931784410 rows]

  - id: nino
    category: UK_NINO
    digits: 6
    patterns: ['\b[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z] ?\d\d ?\d\d ?\d\d ?[A-D]\b']
    check: nino
    matches: ['«AB 12 34 56 C»', 'It is «SN654321A».']
    passes: [GB123456A, AB123456F]

  - id: nino.labelled
    category: UK_NINO
    digits: 6
    patterns: ['(?i)\b[a-z]{2}[ -]?\d\d[ -]?\d\d[ -]?\d\d([ -]?[a-d])?\b']
    check: nino
    labels: [nino, ni, national insurance]
    matches: ['ni number «ab123456c»']
    passes: [part ab123456c]

  - id: nhs
    category: UK_NHS
    digits: 10
    patterns: ['\b\d{3}[ -]?\d{3}[ -]?\d{4}\b']
    check: nhs
    score: 1.0
    labels: [nhs, national health]
    matches: ['NHS number «943 476 5919»']
    passes: [NHS number 9434765918, 9434765919 rows]

  - id: sin
    category: CA_SIN
    digits: 9
    patterns: ['\b\d{3}[ -]?\d{3}[ -]?\d{3}\b']
    check: luhn
    labels: [sin, nas, social insurance, assurance sociale, national id]
    matches: ['Social Insurance Number: «130-692-544»']
    passes: [SIN 130 692 545, 130 692 544 people]

  - id: steuer_id
    category: DE_TAX_ID
    digits: 11
    patterns: ['\b[1-9]\d ?\d{3} ?\d{3} ?\d{3}\b']
    check: steuer_id
    labels: [steuer id, steuerid, idnr, id nr, identifikationsnummer, steueridentifikationsnummer,
      steuernummer, tin, tax id, tax identification, tax number]
    matches: ['Steuer-ID: «86 095 742 719»', 'Meine IdNr. ist «47036892816».']
    passes: ['Steuer-ID: 86095742718', 86095742719 Euro]

  - id: nir
    category: FR_NIR
    digits: 14
    patterns: ['\b[12][ .]\d\d[ .]\d\d[ .](\d\d|2[AB])[ .]?\d{3}[ .]?\d{3}[ .]?\d\d\b']
    check: nir
    matches: ['«2 55 08 14 168 025 38»']
    passes: [2 55 08 14 168 025 39]

  - id: nir.bare
    category: FR_NIR
    digits: 14
    patterns: ['\b[12]\d{4}(\d\d|2[AB])\d{6} ?\d\d\b']
    check: nir
    labels: [nir, insee, sécu, secu, sécurité sociale, securite sociale, carte vitale,
      social security, ssn, national id]
    matches: ['numéro de sécurité sociale «255081416802538»']
    passes: [255081416802538 ns]

  - id: dni
    category: ES_NIF
    digits: 8
    patterns: ['\b(\d{8}|\d\d\.\d{3}\.\d{3})-?[A-Z]\b']
    check: dni
    matches: ['«87.654.321-X»', 'Es «87654321X».']
    passes: [87654321Y]

  - id: dni.labelled
    category: ES_NIF
    digits: 7
    patterns: ['(?i)\b\d{7,8}[ -]?[a-z]\b']
    check: dni
    labels: [dni, nif]
    matches: ['dni «87654321 x»']
    passes: [87654321 x 2]

  - id: nie
    category: ES_NIE
    digits: 7
    patterns: ['(?i)\b[x-z]-?\d{7}-?[a-z]\b']
    check: dni
    matches: ['NIE «X1234567L»']
    passes: [X1234567M]

  - id: codice_fiscale
    category: IT_FISCAL_CODE
    digits: 4
    patterns: ['(?i)\b[a-z]{3} ?[a-z]{3} ?{omocode}{2}[a-ehlmprst]{omocode}{2} ?[a-z]{omocode}{3} ?[a-z]\b']
    check: codice_fiscale
    score: 1.0
    matches: ['CF «RSSMRA85T10A562S»']
    passes: [RSSMRA85T10A562T]

  - id: pesel
    category: PL_PESEL
    digits: 11
    patterns: ['\b\d{11}\b']
    check: pesel
    labels: [pesel, national id]
    matches: ['PESEL «44051401359»']
    passes: [PESEL 44051401358, 44051401359 rows]

  - id: cpf
    category: BR_CPF
    digits: 11
    patterns: ['\b\d{3}\.\d{3}\.\d{3}-\d\d\b']
    check: cpf
    score: 1.0
    matches: ['«111.444.777-35»']
    passes: [111.444.777-36, 111.111.111-11]

  - id: cpf.bare
    category: BR_CPF
    digits: 11
    patterns: ['\b\d{3}[ .]?\d{3}[ .]?\d{3}[ ./-]?\d\d\b']
    check: cpf
    labels: [cpf, tax id, national id]
    matches: ['cpf=«11144477735»']
    passes: [11144477735 rows]

  - id: aadhaar
    category: IN_AADHAAR
    digits: 12
    patterns: ['\b[2-9]\d{3}[ -]?\d{4}[ -]?\d{4}\b']
    check: aadhaar
    alone: true
    labels: [aadhaar, aadhar, adhaar, uidai, national id]
    matches: ['Aadhaar «234123412346»', 'It is «2341 2341 2346».']
    passes: [Aadhaar 234123412347, 234123412346 bytes, order 2341 2341 2346]

  - id: pan
    category: IN_PAN
    digits: 4
    patterns: ['\b[A-Z]{3}[ABCFGHJLPT][A-Z]\d{4}[A-Z]\b']
    check: whole
    matches: ['«ABCPE1234F»']
    passes: [ABCXE1234F]

  - id: pan.labelled
    category: IN_PAN
    digits: 4
    patterns: ['(?i)\b[a-z]{5}\d{4}[a-z]\b']
    labels: [pan, pan card]
    matches: ['PAN card «abcde1234f»']
    passes: [abcde1234f]

  - id: chinese_id
    category: CN_RESIDENT_ID
    digits: 17
    patterns: ['\b[1-8]\d{5} ?(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01]) ?\d{3}[\dXx]\b']
    check: chinese_id
    score: 1.0
    matches: ['证件号«11010519491231002X»。']
    passes: ['110105194912310021']

  - id: tfn
    category: AU_TFN
    digits: 8
    patterns: ['\b\d{3}[ -]?\d{3}[ -]?\d{2,3}\b']
    check: tfn
    labels: [tfn, tax file, tax id, tax number]
    matches: ['Tax file number «123 456 782»']
    passes: [TFN 123 456 789, 123 456 782 people]

  - id: medicare
    category: AU_MEDICARE
    digits: 10
    patterns: ['\b[2-6]\d{3} ?\d{5} ?\d([ /-]?\d)?\b']
    check: medicare
    labels: [medicare, medicare card]
    matches: ['Medicare «2123 45670 1»']
    passes: [Medicare 2123 45671 1, 2123456701 rows]
