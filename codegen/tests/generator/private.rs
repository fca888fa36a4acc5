//! Private extensions lie on top of the registry.

use crate::support::{Case, assert_fails};

const OWN: &str = "<extensions><extension name='cl_own_heat'><require comment='cl_lamp_info'>
    <enum name='CL_LAMP_HEAT_OWN' value='0x7000'/>
    </require></extension></extensions>";

fn with(from: &str, to: &str) -> Case {
    Case::small().private(&OWN.replace(from, to)).row(
        "queries.toml",
        "results",
        "CL_LAMP_HEAT_OWN = 'cl_uint'",
    )
}

#[test]
fn it_gets_what_any_extension_gets_and_outlives_an_update() {
    let old = with("", "").output();
    let new = with("", "").edit("0.9.1", "1.0.0").after(&old);
    new.assert_has("cl", &["pub fn heat_own(&self) -> Result<u32>"]);
    assert!(new.todos.is_empty() && !new.has("cl", "deprecated("));
}

#[test]
fn two_names_for_one_value_are_a_warning_unless_one_is_an_alias() {
    let clash = "own.xml:3: `CL_LAMP_HEAT_OWN` takes the value 0x1000 in `cl_lamp_info`, and so does `CL_LAMP_NAME`";
    assert_eq!(
        with("0x7000", "0x1000").output().todos,
        [clash.to_owned()].into()
    );
    assert_eq!(
        with("value='0x7000'", "alias='CL_LAMP_NAME'")
            .output()
            .todos,
        [].into()
    );
}

#[test]
fn the_registry_may_take_a_name_over_only_with_its_meaning() {
    let adopted = |value| {
        with("", "").add(
            "values",
            &format!("<enum name='CL_LAMP_HEAT_OWN' value='{value}'/>"),
        )
    };
    adopted("0x7000")
        .after(&with("", "").output())
        .assert_todo("this one can go");
    assert_fails(
        adopted("0x7001").run(),
        "own.xml:3: ",
        "0x7001 at cl.xml:47",
    );
}

#[test]
fn a_mistake_in_it_is_refused_and_not_left_out() {
    for (from, to, line, cause) in [
        ("value=", "valeu=", 3, "unknown attribute `valeu`"),
        ("0x7000", "CL_ABSENT", 3, "unknown constant `CL_ABSENT`"),
        ("0x7000", "0x7000 +", 3, "in `CL_LAMP_HEAT_OWN`"),
        (
            "cl_lamp_info",
            "cl_lamp_inof",
            3,
            "did you mean `cl_lamp_info`?",
        ),
        (
            "</require>",
            "<command name='clWatchLamp'/></require>",
            2,
            "did you mean `clWatchLamps`?",
        ),
        ("</extensions>", "", 4, "malformed XML"),
    ] {
        assert_fails(with(from, to).run(), &format!("own.xml:{line}: "), cause);
    }
}
