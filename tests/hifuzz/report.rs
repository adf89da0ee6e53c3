//! `report.html` as text. tests/outside_tools.rs opens it in a browser.

use std::fs;

use tempfile::tempdir;
use toolchain::Cache;

use crate::common::*;

#[test]
fn the_page_holds_findings_charts_and_true_places_and_keeps_names_as_text() {
    let folder = tempdir().unwrap();
    fuzz(folder.path(), "--programs 20", "<i>one");
    fuzz(folder.path(), "--programs 5 --strategy random", "two");
    let path = folder.path().join("<i>one/report.html");
    let page = fs::read_to_string(&path).unwrap();
    let finding = &findings(&folder.path().join("<i>one"))[0];
    for text in [&finding["title"], &finding["explanation"]["expected"], &finding["explanation"]["actual"]] {
        assert!(page.contains(text.as_str().unwrap()), "{text}");
    }

    // Every select that was not covered is listed, at a line that holds its condition.
    let summary = json(&folder.path().join("<i>one/summary.json"));
    let uncovered = fuzzer::read_for_report(&folder.path().join("<i>one"), &Default::default()).unwrap().uncovered;
    let missing = summary["coverage_points"]["mux"].as_u64().unwrap() - summary["coverage"]["mux"].as_u64().unwrap();
    assert_eq!(uncovered.iter().map(|row| u64::from(row.uncovered_copies)).sum::<u64>(), missing);
    let sources = manifest("rocket").sources(&Cache::of_user().unwrap()).unwrap().verilog;
    let texts: Vec<_> = sources.iter().map(|source| fs::read_to_string(source).unwrap()).collect();
    let lines: Vec<Vec<_>> = texts.iter().map(|text| text.lines().collect()).collect();
    for report::Uncovered { place, .. } in &uncovered {
        let source = sources.iter().position(|source| source.ends_with(&place.file)).unwrap();
        assert!(lines[source][place.line as usize - 1].contains(place.text.split(' ').next().unwrap()), "{place:?}");
        assert!(page.contains(&format!("{}:{}<", place.file, place.line)));
    }

    fs::remove_file(&path).unwrap();
    run(folder.path(), "report '<i>one'").exits(0);
    assert!(fs::read_to_string(&path).unwrap().contains(INSTRET_BUG));
    run(folder.path(), "report '<i>one' two").exits(0);
    let both = fs::read_to_string(folder.path().join("report.html")).unwrap();
    let first_chart = both.split("<svg").nth(1).unwrap();
    assert_eq!(first_chart.matches("stroke-width=\"2\"").count(), 2);
    assert!(both.contains("&lt;i&gt;one") && !both.contains("<i>"));
    refuses(folder.path(), "report two/corpus", &["two/corpus", "not a campaign"]);
}
