//! What a form says about a field that it cannot read.

use serde::Deserialize;
use switchproof::portal::Form;
use switchproof_domain::{id::ReleaseId, team::access::Role};

#[derive(Debug, Deserialize)]
#[expect(dead_code, reason = "only its refusals are read")]
struct Fields {
    count: u32,
    points: Option<f64>,
    #[serde(default)]
    ticked: bool,
    #[serde(default)]
    roles: Vec<Role>,
    release: Option<ReleaseId>,
}

#[test]
fn each_kind_of_mistake_has_its_sentence_and_marks_its_field() {
    let not_an_id = "x".parse::<ReleaseId>().unwrap_err().detail;
    let incomplete = "Part of the form is missing or was sent twice. Reload it and try again.";
    for (query, field, advice) in [
        ("count=", Some("count"), "Fill in the marked field."),
        ("count=-1", Some("count"), "“-1” is not a whole number from 0 up. Write it like 20."),
        ("count=5000000000", Some("count"), "5000000000 is out of range."),
        ("count=1&points=2,5", Some("points"), "“2,5” is not a number. Write it like 2.5."),
        ("count=1&ticked=yes", Some("ticked"), "“yes” is not one of the choices here."),
        ("count=1&roles=admin&roles=digit", Some("roles"), "“digit” is not one of the choices here."),
        ("count=1&release=x", Some("release"), &not_an_id),
        ("count=1&count=2", None, incomplete),
        ("points=1", None, incomplete),
    ] {
        let refusal = url::form_urlencoded::parse(query.as_bytes()).collect::<Form>().parse::<Fields>().unwrap_err();
        assert_eq!((refusal.field.as_deref(), refusal.detail.as_str()), (field, advice), "{query}");
    }
}
