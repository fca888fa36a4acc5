//! A kernel's parameters as the macro read them, and their comparison with the driver's.

use crate::enums::{KernelArgAccessQualifier as Access, KernelArgAddressQualifier as Address};
use crate::flags::KernelArgTypeQualifier;
use crate::{Parameter, Signature};

pub struct KernelReading {
    pub name: &'static str,
    /// `file:line`.
    pub place: &'static str,
    pub parameters: &'static [ParameterReading],
}

pub struct ParameterReading {
    pub name: &'static str,
    /// Its declaration.
    pub text: &'static str,
    pub passing: Passing,
    /// The names of its type, or of what it points to, through every typedef. Empty if unknown.
    pub type_names: &'static [&'static str],
}

/// A value, a pointer's address space, or the access to an image or a pipe.
pub enum Passing {
    Value,
    Global,
    GlobalConst,
    Constant,
    Local,
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

impl KernelReading {
    /// How the driver's kernel differs, completing "kernel `name` ...".
    pub(super) fn difference(&self, count: usize, signature: Option<&Signature>) -> Option<String> {
        if count != self.parameters.len() {
            return Some(format!(
                "has {count} parameters on the device, but its method was made for {}",
                self.parameters.len()
            ));
        }
        let mut pairs = self.parameters.iter().zip(signature?.parameters());
        let (read, reported) = pairs.find(|(read, reported)| !read.matches(reported))?;
        Some(format!(
            "takes `{reported}` on the device, but its method was made for `{}`",
            read.text
        ))
    }
}

impl ParameterReading {
    fn matches(&self, reported: &Parameter) -> bool {
        let is_const = reported
            .type_qualifier()
            .contains(KernelArgTypeQualifier::CONST);
        let is_passed_alike = match self.passing {
            Passing::Value => reported.address_qualifier() == Address::PRIVATE,
            Passing::Global => reported.address_qualifier() == Address::GLOBAL,
            Passing::GlobalConst => reported.address_qualifier() == Address::GLOBAL && is_const,
            Passing::Constant => reported.address_qualifier() == Address::CONSTANT,
            Passing::Local => reported.address_qualifier() == Address::LOCAL,
            Passing::ReadOnly => reported.access_qualifier() == Access::READ_ONLY,
            Passing::WriteOnly => reported.access_qualifier() == Access::WRITE_ONLY,
            Passing::ReadWrite => reported.access_qualifier() == Access::READ_WRITE,
        };
        let reported_type = essence(reported.type_name());
        is_passed_alike
            && reported.name() == self.name
            && (self.type_names.is_empty()
                || self
                    .type_names
                    .iter()
                    .any(|name| essence(name) == reported_type))
    }
}

/// A type's name without what drivers spell differently: `uchar 6` for `const __global unsigned char (*)[6]`.
fn essence(type_name: &str) -> String {
    const IGNORED: [&str; 12] = [
        "", "const", "volatile", "restrict", "signed", "global", "constant", "local", "private",
        "struct", "union", "enum",
    ];
    let words = type_name.split(|c: char| !c.is_alphanumeric() && c != '_');
    let words = words.map(|word| word.trim_start_matches("__").trim_start_matches("_cl_"));
    Vec::from_iter(words.filter(|word| !IGNORED.contains(word)))
        .join(" ")
        .replace("unsigned ", "u")
}

#[cfg(test)]
mod tests {
    use super::essence;

    #[test]
    fn spellings_of_one_type_agree_and_of_two_differ() {
        for spelling in [
            "const __global uchar[6]*",
            "unsigned char const __global (*)[6]",
            "uchar [6] *",
        ] {
            assert_eq!(essence(spelling), essence("uchar[6]"));
        }
        assert_ne!(essence("uchar[6]*"), essence("uchar[7]"));
        assert_ne!(essence("unsigned int*"), essence("int"));
    }
}
