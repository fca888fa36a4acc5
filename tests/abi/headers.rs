//! Asks the system's C compiler about a set of Khronos headers.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::translate::Check;

const PRELUDE: &str = "
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_ENABLE_BETA_EXTENSIONS
#include <stddef.h>
#include <stdint.h>
typedef uint32_t UINT, D3DFORMAT, DXGI_FORMAT, VASurfaceID;
typedef void *HANDLE;
#define FOREIGN(name) typedef struct name name;
FOREIGN(ID3D10Buffer) FOREIGN(ID3D10Texture2D) FOREIGN(ID3D10Texture3D)
FOREIGN(ID3D11Buffer) FOREIGN(ID3D11Texture2D) FOREIGN(ID3D11Texture3D)
FOREIGN(IDirect3DSurface9) FOREIGN(VAImageFormat)
#include <CL/opencl.h>
#include <CL/cl_d3d10.h>
#include <CL/cl_d3d11.h>
#include <CL/cl_dx9_media_sharing.h>
#include <CL/cl_egl.h>
#include <CL/cl_va_api_media_sharing_intel.h>
#include <CL/cl_icd.h>
#include <CL/cl_layer.h>
#define T __typeof__
#define SAME(a, b) __builtin_types_compatible_p(T(a), T(b))
";

/// The headers of other APIs that Khronos's include. [`PRELUDE`] has what is used of them.
const FOREIGN: [&str; 3] = ["d3d10.h", "d3d11.h", "va/va.h"];

pub struct Headers {
    include: PathBuf,
    folder: PathBuf,
    /// The macros that have a value.
    pub macros: BTreeSet<String>,
    /// Every word of the declarations.
    pub words: BTreeSet<String>,
    tags: BTreeSet<String>,
    functions: BTreeSet<String>,
}

impl Headers {
    /// Reads the headers under `include/CL`, working in `folder`.
    pub fn read(include: &Path, folder: &Path) -> Self {
        std::fs::create_dir_all(folder.join("va")).unwrap();
        for name in FOREIGN {
            std::fs::write(folder.join(name), "").unwrap();
        }
        let mut headers = Self {
            include: include.into(),
            folder: folder.into(),
            macros: BTreeSet::new(),
            words: BTreeSet::new(),
            tags: BTreeSet::new(),
            functions: BTreeSet::new(),
        };
        let macros = crate::output(headers.cc("").args(["-E", "-dM"]));
        let valued = macros
            .lines()
            .filter(|line| line.split_whitespace().count() > 2);
        headers.macros = valued
            .map(|line| words(line).nth(1).unwrap().into())
            .collect();
        let text = crate::output(headers.cc("").args(["-E", "-P"]));
        headers.words = words(&text).map(String::from).collect();
        let after_struct = text
            .split("struct ")
            .skip(1)
            .filter(|rest| !rest.starts_with('{'));
        headers.tags = after_struct
            .filter_map(|rest| Some(words(rest).next()?.into()))
            .collect();
        let before_parameters = text.split('(').filter_map(|part| words(part).last());
        headers.functions = before_parameters.map(String::from).collect();
        headers
    }

    /// Whether it is declared as a function, and is more than a slot of the dispatch table.
    pub fn has_function(&self, name: &str) -> bool {
        self.functions.contains(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.macros.contains(name) || self.words.contains(name)
    }

    pub fn is_tag(&self, name: &str) -> bool {
        self.tags.contains(name)
    }

    fn cc(&self, code: &str) -> Command {
        std::fs::write(
            self.folder.join("checks.c"),
            format!("{PRELUDE}#line 1 \"check\"\n{code}"),
        )
        .unwrap();
        let mut cc = Command::new("cc");
        cc.current_dir(&self.folder).env("LC_ALL", "C");
        cc.args(["-w", "-I.", "-I"])
            .arg(&self.include)
            .arg("checks.c");
        cc
    }

    /// The indices of the lines of `code` that do not compile with `options`.
    fn rejected(&self, code: &[String], options: &[&str]) -> BTreeSet<usize> {
        let output = self
            .cc(&code.join("\n"))
            .arg("-fsyntax-only")
            .args(options)
            .output()
            .unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        let number = |line: &str| {
            line.strip_prefix("check:")?
                .split(':')
                .next()?
                .parse::<usize>()
                .ok()
        };
        let rejected: BTreeSet<_> = errors
            .lines()
            .filter_map(number)
            .map(|line| line - 1)
            .collect();
        assert_eq!(output.status.success(), rejected.is_empty(), "{errors}");
        rejected
    }

    /// The indices of the checks that are false, or that name something the headers lack.
    pub fn failures(&self, checks: &[Check]) -> BTreeSet<usize> {
        let function = |(index, check): (_, &Check)| {
            format!(
                "static int check{index}(void) {{ return {}; }}",
                check.condition
            )
        };
        let mut code: Vec<_> = checks.iter().enumerate().map(function).collect();
        for index in self.rejected(&code, &[]) {
            code[index] = format!("static int check{index}(void) {{ return 0; }}");
        }
        code.push("int printf(const char *, ...);\nint main(void) {".into());
        code.extend(
            (0..checks.len()).map(|index| format!("if (!check{index}()) printf(\"{index}\\n\");")),
        );
        crate::output(self.cc(&(code.join("\n") + "}")).args(["-o", "checks"]));
        let printed = crate::output(&mut Command::new(self.folder.join("checks")));
        let mut failures: BTreeSet<_> = printed.lines().map(|line| line.parse().unwrap()).collect();

        if cfg!(target_arch = "x86_64") {
            let assertion = |check: &Check| match check.on_any_target {
                true => format!("_Static_assert({}, \"\");", check.condition),
                false => String::new(),
            };
            let code: Vec<_> = checks.iter().map(assertion).collect();
            // Freestanding, so that no 32-bit C library need be installed.
            failures.extend(self.rejected(&code, &["-m32", "-ffreestanding"]));
        }
        failures
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
}
