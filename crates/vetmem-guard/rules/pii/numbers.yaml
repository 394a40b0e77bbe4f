# Cards, IBANs and telephone numbers.
other_labels: [order, invoice, ticket, tracking, serial, isbn, imei, version, build, id, pid, port,
  epoch, timestamp, byte, error, sku, ref, reference, total, amount, price, cve, case, returned,
  took, ms, size, offset, budget, revenue, buffer, count, length, limit, aws account, i phone, bestellung, rechnung, commande, facture, pedido, factura, 订单, 单号, 注文]
rules:
  - id: card
    category: CREDIT_CARD
    digits: 12
    patterns:
      - '\b\d{4}([ -]\d{4}){3}[ -]\d{3}\b'
    check: card
    alone: true
    labels: &card [card, credit, debit, cc, creditcard, visa, mastercard, amex, maestro, jcb, diner,
      kreditkarte, carte, tarjeta, cartão, 卡号, 信用卡, カード]
    matches: ['«6759 6498 2643 8452 013»']
    passes: ['4111 1111 1111 1111 123']

  - id: card
    category: CREDIT_CARD
    digits: 12
    patterns:
      - '\b(\d{12,19}|\d{4}[ .-]\d{6}[ .-]\d{4,5}|\d{4}([ .-]\d{4}){2}([ .-]\d{1,4})?)\b'
    check: card
    alone: true
    labels: *card
    matches: ['«4111 1111 1111 1111» 123', 'Amex «3782 822463 10005»', '卡号是«5555555555554444»请核对']
    passes: ['4111 1111 1111 1112', 'order 1234567890123456', 'pi 3.4111111111111111']

  # With wide separators, or with its expiry date or its security code joined on.
  - id: card
    category: CREDIT_CARD
    digits: 12
    patterns:
      - '\b\d{4}(( (-|–|\.|/) | {2,3}|–|_|/|[-.] )\d{4}){3}\b'
      - '\b\d{4}( (-|–|\.|/) | {2,3}|–|_|/|[-.] )\d{6}( (-|–|\.|/) | {2,3}|–|_|/|[-.] )\d{4,5}\b'
    check: card
    alone: true
    labels: *card
    matches: ['Visa «4111 - 1111 - 1111 - 1111» expires', '«4111  1111  1111  1111»', '«3782 / 822463 / 10005»']
    passes: ['2019 - 2020 - 2021 - 2022']

  - id: card
    category: CREDIT_CARD
    digits: 16
    patterns: ['\b(\d{4}([ -]\d{4}){3}|\d{15,16})\b']
    check: joined_card
    alone: true
    labels: *card
    matches: ['Use «4111-1111-1111-1111»-0927 today.', '«5555555555554444»-09-27', '12-«4111-1111-1111-1111»']
    passes: ['order 4111-1111-1111-1111-0927', '4111-1111-1111-1112-0927', '4111-1111-1111-1111-0927-4410-2200']

  - id: iban
    category: IBAN_CODE
    patterns: ['(?i)\b[a-z]{2}\d\d([ -]?[a-z\d]){11,30}']
    check: iban
    score: 1.0
    alone: true
    labels: [iban]
    matches:
      - Pay «DE89 3704 0044 0532 0130 00» by Friday
      - «gb82west12345698765432»
      - «HN88CABF00000000000250005469»
      - «MA64 0115 1900 0001 2050 0053 4921»
    passes: [DE89 3704 0044 0532 0130 01]

  - id: phone.north_american
    category: PHONE_NUMBER
    digits: 10
    patterns:
      - '(\+1[ .-]?|\b(00)?1[ .-])?(\(\d{3}\) ?|\b\d{3}[ .-])\d{3}[ .-]\d{4}( ?(x|ext\.? ?)\d{1,5})?'
    check: north_american_phone
    alone: true
    labels: &phone [phone, telephone, tel, ph, mobile, mob, cell, cellphone, fax, whatsapp, whats app,
      contact, hotline, landline, msisdn, my number, his number, her number, their number,
      new number, telefon, telefonnummer, rufnummer, handy, handynummer, mobil, teléfono, telefono,
      tlf, tfno, móvil, movil, celular, téléphone, tél, mon portable, son portable, de portable, cellulare, telefone, telemóvel,
      telefoon, telefonu, komórka, телефон, тел, 电话, 電話, 手机, 手機, 携帯, 联系方式, 連絡先, 전화, 휴대폰]
    hints: &calling [call, called, calling, dial, ring, text, sms, message, contacted, reach, reached,
      answering, voicemail, desk, office, anrufen, erreichbar, appelez, appelle, joignable, llama,
      llámame, llamar, chiamami, ligue, zadzwoń]
    matches: ['«(415) 555-0134 ext. 12»', 'or «1-415-555-0134».']
    passes: ['Counts: 100 200 3000 4000', order 415 555 0134]

  - id: phone.international
    category: PHONE_NUMBER
    digits: 8
    patterns:
      - '(\+[1-9]\d{0,2}([ .-]?\(\d{1,4}\))?|\(\+[1-9]\d{0,2}\))(( ?[/-] ?|[ .])?\d){6,13}(x\d{1,5})?\b'
    check: international_phone
    alone: true
    labels: *phone
    hints: *calling
    matches: ['«+44 20 7946 0958»', 'It is «+4930901820».', 'Büro: «+49 (0)221 / 4710 - 123»']
    passes: [at +40.7127760 north, lat +51.5074 -0.1278, 12+34567890]

  - id: phone.national
    category: PHONE_NUMBER
    digits: 7
    patterns:
      - '(\b8 ?\(\d{3,4}\)[ -]?|\(\d{1,5}\)[ -]?|\b)\d{2,13}(( / |[ ./-])\d{2,9}){0,5}(x\d{1,5})?\b'
    check: national_phone
    alone: true
    labels: *phone
    hints: *calling
    matches:
      - Try «020 7946 0958» later
      - Ligue «(11) 91234-5678».
      - '{"homePhone": "«4155550134»"}'
      - Her number is «2125550188».
      - 'Phone: «2025550134»'
      - 'Tel. «0044 20 7946 0958»'
      - 她的电话是«13800138000»，请回电
      - "name,city,mobile\nAnn,Lyon,«0639981234»\nBob,Nice,«0639985678»"
      - "fax:\n  - «2125550101»\n  - «2125550102»"
    passes:
      - '{"order_id": 4158273946}'
      - Call about order 41582739.
      - The call ended at 1735689600.
      - "phone,visits\n,41582739"
      - my iPhone 41582739
      - We reached 1250000 users.
      - Our office is at 2210 4410 Mill Road.
      - Mobile sales were 12500000 last year.
