//! A typing mistake in the rules is refused with its file, line and cause.

use crate::support::{Case, assert_fails};

#[test]
fn a_near_miss_is_told_the_name_that_was_meant() {
    for (file, from, to, line, cause) in [
        (
            "queries.toml",
            "cl_bulb",
            "cl_blub",
            4,
            "did you mean `cl_bulb`?",
        ),
        (
            "queries.toml",
            "char[]",
            "char[] as wordss",
            3,
            "did you mean `words`?",
        ),
        (
            "queries.toml",
            "CL_LAMP_NAME",
            "CL_LAMP_NAEM",
            3,
            "did you mean `CL_LAMP_NAME`?",
        ),
        (
            "types.toml",
            "\"cl_uint\"",
            "'cl_unit'",
            11,
            "did you mean `cl_uint`?",
        ),
        (
            "errors.toml",
            "clGetLampInfo",
            "clGetLampInf",
            5,
            "did you mean `clGetLampInfo`?",
        ),
        (
            "errors.toml",
            "gone.\"",
            "gone.\"\nCL_NEW = 'x'",
            7,
            "has no row under [codes]",
        ),
        (
            "wrappers.toml",
            "clGetLampInfo",
            "clGetlampInfo",
            3,
            "did you mean `clGetLampInfo`?",
        ),
        (
            "getters.toml",
            "cl_lamp_info",
            "cl_lamp_infos",
            4,
            "did you mean `cl_lamp_info`?",
        ),
        (
            "names.toml",
            "{name}",
            "#{nmae}",
            4,
            "`{nmae}` does not belong in a link",
        ),
        (
            "queries.toml",
            "cl_bulb",
            "uint",
            4,
            "did you mean `cl_uint`?",
        ),
        (
            "names.toml",
            "[links]",
            "[links]\nkore = ''",
            4,
            "`kore` matches nothing; did you mean `core`?",
        ),
        (
            "names.toml",
            "[changed]",
            "[changed]\n'A B' = 'CL_DIM'",
            10,
            "not a C identifier",
        ),
    ] {
        let result = Case::small().edit_rules(file, from, to).run();
        assert_fails(result, &format!("registry/{file}:{line}: "), cause);
    }
}

#[test]
fn a_new_query_needs_a_type_that_exists() {
    let old = Case::small().output();
    let new = Case::small().edit("CL_LAMP_NAME", "CL_LAMP_LABEL");
    let new = new.row("queries.toml", "results", "CL_LAMP_LABEL = 'string'");
    assert_fails(
        new.try_after(&old),
        "registry/queries.toml:3: ",
        "there is no `string`",
    );
}

#[test]
fn a_misspelt_or_reversed_alias_is_refused() {
    let old = Case::small().output();
    for (row, cause) in [
        ("CL_DIM = 'CL_DRAK'", "did you mean `CL_DARK`?"),
        ("CL_DIN = 'CL_DARK'", "did you mean `CL_DIM`?"),
        ("CL_GLOOMY = 'CL_DARK'", "`CL_GLOOMY` was never released"),
        ("CL_DIM = 'CL_ELSEWHERE'", "there is no `CL_ELSEWHERE`"),
        (
            "CL_DARK = 'CL_DIM'",
            "the old name comes first: `CL_DIM = \"CL_DARK\"`",
        ),
        ("CL_DARK = 'CL_SUCCESS'", "still has `CL_DARK`"),
    ] {
        let case = Case::small()
            .edit("CL_DIM", "CL_DARK")
            .row("names.toml", "aliases", row);
        assert_fails(case.try_after(&old), "registry/names.toml:3: ", cause);
    }
}
