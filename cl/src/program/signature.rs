//! A kernel's parameters, as its driver reports them.

use std::fmt;

use crate::enums::{KernelArgAccessQualifier, KernelArgAddressQualifier};
use crate::flags::KernelArgTypeQualifier;

/// The parameters of a kernel. It prints as their list in OpenCL C.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub(crate) parameters: Vec<Parameter>,
}

/// One parameter of a kernel. It prints as its declaration in OpenCL C.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub(crate) name: String,
    pub(crate) type_name: String,
    pub(crate) address: KernelArgAddressQualifier,
    pub(crate) access: KernelArgAccessQualifier,
    pub(crate) qualifiers: KernelArgTypeQualifier,
}

impl Signature {
    /// The parameters, in order.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }
}

impl Parameter {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its type without qualifiers, with typedefs as written: `float*`, `uint`, `real4`.
    pub fn type_name(&self) -> &str {
        &self.type_name
    }

    /// The address space that it points to; `PRIVATE` for a value.
    pub fn address_qualifier(&self) -> KernelArgAddressQualifier {
        self.address
    }

    /// What the kernel may do with an image or a pipe.
    pub fn access_qualifier(&self) -> KernelArgAccessQualifier {
        self.access
    }

    /// `const`, `restrict`, `volatile` and `pipe`.
    pub fn type_qualifier(&self) -> KernelArgTypeQualifier {
        self.qualifiers
    }

    pub(crate) fn is_pipe(&self) -> bool {
        self.qualifiers.contains(KernelArgTypeQualifier::PIPE)
    }

    /// What it points to, if its name shows that it is a pointer.
    pub(crate) fn pointee(&self) -> Option<&str> {
        self.type_name.strip_suffix('*').map(str::trim_end)
    }

    pub(crate) fn is_image(&self) -> bool {
        self.type_name.starts_with("image")
            && self.type_name.ends_with("_t")
            && self.address != KernelArgAddressQualifier::PRIVATE
    }

    /// Whether its name shows that it is an image, a pipe, a sampler or a queue.
    pub(crate) fn is_opaque(&self) -> bool {
        self.is_image() || self.is_pipe() || ["sampler_t", "queue_t"].contains(&&*self.type_name)
    }

    /// Whether the kernel cannot write through it. Reading a pipe changes the pipe.
    pub(crate) fn is_read_only(&self) -> bool {
        match self.pointee() {
            _ if self.is_pipe() => false,
            None if self.is_image() => self.access == KernelArgAccessQualifier::READ_ONLY,
            _ => {
                self.address == KernelArgAddressQualifier::CONSTANT
                    || self.qualifiers.contains(KernelArgTypeQualifier::CONST)
            }
        }
    }

    /// Its type with the qualifiers that decide what may be passed.
    pub(crate) fn full_type(&self) -> String {
        let constant = self.qualifiers.contains(KernelArgTypeQualifier::CONST);
        let prefix = match (self.is_pipe() || self.is_image(), self.access, self.address) {
            (true, KernelArgAccessQualifier::WRITE_ONLY, _) => "write_only ",
            (true, KernelArgAccessQualifier::READ_WRITE, _) => "read_write ",
            (true, _, _) => "read_only ",
            (_, _, KernelArgAddressQualifier::GLOBAL) if constant => "global const ",
            (_, _, KernelArgAddressQualifier::GLOBAL) => "global ",
            (_, _, KernelArgAddressQualifier::CONSTANT) => "constant ",
            (_, _, KernelArgAddressQualifier::LOCAL) => "local ",
            _ => "",
        };
        format!(
            "{prefix}{}{}",
            if self.is_pipe() { "pipe " } else { "" },
            self.type_name
        )
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.full_type(), self.name)
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters: Vec<String> = self.parameters.iter().map(Parameter::to_string).collect();
        write!(f, "({})", parameters.join(", "))
    }
}
