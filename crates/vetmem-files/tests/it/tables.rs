use crate::support::*;

#[test]
fn each_row_has_its_headers_however_the_table_was_saved() {
    let expected = ["|name: Lee, Ann\nprice: 1,5", "|name: Bob"];
    for table in [
        "name,price\n\"Lee, Ann\",\"1,5\"\nBob,\n",
        "\u{feff}name;price\r\nLee, Ann;1,5\r\n;\r\nBob;",
        "name\tprice\rLee, Ann\t1,5\r\rBob\t\r",
        "sep=|\n name | price \nLee, Ann|1,5\nBob",
    ] {
        assert_eq!(shown(&read("a.csv", table)), expected, "{table}");
    }
    let titled = read("a.csv", "Prices\n\nname,price\n\nBob,2\n");
    assert_eq!(shown(&titled), ["Prices|name: Bob\nprice: 2"]);
    assert_eq!(titled.passages[0].place.row, Some(5));
    assert_eq!(shown(&read("a.csv", "Ann,1\nBob,2")), ["|Ann | 1", "|Bob | 2"]);
}

#[test]
fn a_workbook_gives_dates_and_keeps_hidden_sheets_apart() {
    let document = read(
        "a.xlsx",
        workbook(
            r#"<row r="1"><c r="A1" t="str"><v>due</v></c><c r="B1" t="str"><v>sum</v></c></row>
        <row r="2"><c r="A2" s="1"><v>46082</v></c><c r="B2"><v>0.30000000000000004</v></c></row>
        <row r="1048576"><c r="XFD1048576"><v>7</v></c></row>"#,
        ),
    );
    assert_eq!(shown(&document), ["|due: 2026-03-01\nsum: 0.3", "|7"]);
    assert_eq!(
        (document.passages[0].place.sheet.as_deref(), hidden(&document)),
        (Some("Stock"), "unseen".into())
    );
}

#[test]
fn a_second_table_has_its_own_labels_and_an_open_quote_is_named() {
    let tables = read("a.csv", "item,sum\ntea,4\n\nStaff\nname,age\nAnn,31\n");
    assert_eq!(shown(&tables), ["|item: tea\nsum: 4", "Staff|name: Ann\nage: 31"]);
    assert!(error("a.csv", "a,b\n1,\"x\n2,y\n").contains("row 2 opens a quotation"));
    let staff = read("a.jsonl", r#"{"role": "engineer", "content": "Owns billing"}"#);
    assert_eq!(shown(&staff), ["|role: engineer\ncontent: Owns billing"]);
}

/// Rows of cells between commas, as a sheet's XML.
fn cells(rows: &[&str]) -> String {
    let cell = |text: &str| format!(r#"<c t="str"><v>{text}</v></c>"#);
    rows.iter()
        .map(|row| format!("<row>{}</row>", row.split(',').map(cell).collect::<String>()))
        .collect()
}

#[test]
fn a_cell_reads_as_it_is_shown() {
    let row = r#"<row><c s="2"><v>0.15</v></c><c s="3"><v>19.9</v></c><c s="4"><v>2134</v></c><c><v>1234567890123</v></c></row>"#;
    assert_eq!(shown(&read("a.xlsx", workbook(row))), ["|15% | 19.90 | 02134 | 1234567890123"]);
}

#[test]
fn hidden_rows_and_columns_are_hidden_text() {
    let rows = cells(&["item,margin,price", "tea,high,4"])
        + &cells(&["old,low,3"]).replace("<row", r#"<row hidden="1""#);
    let document = read("a.xlsx", workbook(&format!(r#"<col min="2" max="2" hidden="1"/>{rows}"#)));
    assert_eq!(shown(&document), ["|item: tea\nprice: 4"]);
    assert_eq!(hidden(&document), "margin\nhigh\nold | low | 3\nunseen");
}

#[test]
fn merged_cells_and_headers_of_two_rows_label_every_value() {
    let rows = ["Plan,Europe,,USA,", ",Month,Year,Month,Year", "Basic,1,2,3,4", ",5,6,7,8"];
    let merges =
        ["A1:A2", "B1:C1", "D1:E1", "A3:A4"].map(|range| format!(r#"<mergeCell ref="{range}"/>"#));
    let first = "|Plan: Basic\nEurope Month: 1\nEurope Year: 2\nUSA Month: 3\nUSA Year: 4";
    let merged = shown(&read("a.xlsx", workbook(&(cells(&rows) + &merges.concat()))));
    assert_eq!(merged[0], first);
    assert!(merged[1].starts_with("|Plan: Basic\nEurope Month: 5"));
    assert_eq!(shown(&read("a.csv", rows.join("\n")))[0], first);
}

#[test]
fn each_table_has_its_own_title_and_a_section_keeps_the_header() {
    let sheet = "Results\n\nIn euros,,2023\n,Sales,Costs\n\nNorth,5,-3\n\nIn euros,,2022\n,Sales,Costs\nNorth,4,-2\n\nIslands\nElba,1,0";
    assert_eq!(
        shown(&read("a.csv", sheet)),
        [
            "Results>In euros | 2023|North\nSales: 5\nCosts: -3",
            "Results>In euros | 2022|North\nSales: 4\nCosts: -2",
            "Results>In euros | 2022>Islands|Elba\nSales: 1\nCosts: 0"
        ]
    );
    let no_number = shown(&read("a.csv", "name,days\nAnn,3\n\nBob,n/a\nCy,5"));
    assert_eq!(no_number[1..], ["|name: Bob\ndays: n/a", "|name: Cy\ndays: 5"]);
    assert_eq!(
        shown(&read("a.csv", "Client:,Acme\nContact:,Ann")),
        ["|Client: | Acme", "|Contact: | Ann"]
    );
    assert_eq!(shown(&read("a.csv", "item,May,June\ntea,4,")), ["|item: tea\nMay: 4", "|June"]);
    let words = shown(&read("a.csv", "name,town\nAnn,Lyon\n\nBob,Oslo\nCy,Rome"));
    assert_eq!(words[1], "|name: Bob\ntown: Oslo");
}

#[test]
fn a_csv_from_excel_on_windows_is_read() {
    let table = b"Name;Ort;Preis\r\nM\xfcller;K\xf6ln;19,90 \x80\r\n";
    assert_eq!(shown(&read("a.csv", table)), ["|Name: Müller\nOrt: Köln\nPreis: 19,90 €"]);
    assert_eq!(
        shown(&read("a.csv", b"Item,Price\nTea,\xa35\nCake,\xa33"))[0],
        "|Item: Tea\nPrice: £5"
    );
    let russian = encoding_rs::WINDOWS_1251.encode("Имя;Город\nАнна;Москва\nБорис;Казань").0;
    assert_eq!(shown(&read("a.csv", russian))[0], "|Имя: Анна\nГород: Москва");
}

#[test]
fn an_old_workbook_has_its_formats_and_a_text_in_two_records() {
    let style = record(0xe0, &[0, 0, 9, 0]);
    let strings =
        [record(0xfc, b"\0\0\0\0\x01\0\0\0\x04\0\0ca"), record(0x3c, b"\x01f\0\xe9\0")].concat();
    let label = record(0xfd, &[0; 10]);
    let far_off = record(0x27e, &[0xff, 0xff, 0, 0, 0, 0, 15 << 2 | 3, 0, 0, 0]);
    let file = old_workbook(&[style, strings].concat(), &[label, far_off].concat());
    assert_eq!(shown(&read("a.xls", file)), ["|café: 15%"]);
}

#[test]
fn a_few_bytes_cannot_ask_for_millions_of_cells() {
    let row = |times: u32, text: &str| {
        format!(
            r#"<table:table-row table:number-rows-repeated="{times}"><table:table-cell><text:p>{text}</text:p></table:table-cell></table:table-row>"#
        )
    };
    let far_off = read("a.ods", open_document(&(row(1_000_000, "") + &row(1, "7"))));
    assert_eq!(far_off.passages[0].place.row, Some(1_000_001));
    assert!(error("a.ods", open_document(&row(1_000_000, "7"))).contains("only repeat"));
    assert!(error("a.csv", ",".repeat(5 << 20)).contains("columns"));
    let long_header = read("a.csv", format!("{},b\n{}", "a".repeat(40_000), "x,1\n".repeat(100)));
    assert!(long_header.passages.iter().map(|passage| passage.text.len()).sum::<usize>() < 70_000);
}

#[test]
fn a_merged_cell_of_a_page_or_a_document_is_in_each_of_its_rows() {
    let page = "<table><tr><td rowspan=2>Peru<td colspan=2>Sea<tr><td>Air<td>2</table>";
    assert_eq!(shown(&read("a.html", page)), ["|Peru | Sea | Sea\nPeru | Air | 2"]);
    let cell = |merge: &str, text: &str| {
        format!("<w:tc>{merge}<w:p><w:r><w:t>{text}</w:t></w:r></w:p></w:tc>")
    };
    let rows = [
        cell(r#"<w:vMerge w:val="restart"/>"#, "Peru") + &cell("", "Sea"),
        cell("<w:vMerge/>", "") + &cell("", "Air"),
    ];
    let table = format!("<w:tbl><w:tr>{}</w:tr></w:tbl>", rows.join("</w:tr><w:tr>"));
    assert_eq!(shown(&read("a.docx", word(&table))), ["|Peru | Sea\nPeru | Air"]);
}

#[test]
fn a_table_in_a_pdf_keeps_its_rows_and_a_stamp_stays_out_of_the_text() {
    let page = |texts: &[(u32, u32, &str)]| {
        let draw =
            |(x, y, text): &(u32, u32, &str)| format!("BT /F 10 Tf {x} {y} Td ({text}) Tj ET ");
        shown(&read("a.pdf", pdf(&[&texts.iter().map(draw).collect::<String>()], ""))).concat()
    };
    let by_column = [
        (100, 700, "Tea"),
        (100, 680, "Rum"),
        (100, 660, "Gin"),
        (200, 700, "4"),
        (200, 680, "9"),
        (200, 660, "7"),
    ];
    assert_eq!(page(&by_column), "|Tea | 4\nRum | 9\nGin | 7");
    let wrapped = [
        (100, 700, "Green"),
        (100, 688, "tea"),
        (200, 700, "From the"),
        (200, 688, "hills"),
        (300, 700, "4"),
        (100, 670, "Rum"),
        (300, 670, "9"),
    ];
    assert_eq!(page(&wrapped), "|Green tea | From the hills | 4\nRum | | 9");
    let sentence = "Goods that arrive broken may be sent back";
    let stamped = [(100, 700, sentence), (10, 694, "RECEIVED"), (100, 688, "within a month.")];
    assert_eq!(page(&stamped), format!("|{sentence}\nwithin a month.\n\nRECEIVED"));
}
