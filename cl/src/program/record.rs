//! The encoding of cache entries and serialized binaries: a sequence of fields, each with its length in front.

use xxhash_rust::xxh3::xxh3_128;

use super::kernels::Listing;
use super::{Parameter, Signature};
use crate::enums::{KernelArgAccessQualifier, KernelArgAddressQualifier};
use crate::flags::KernelArgTypeQualifier;

#[derive(Default)]
pub(super) struct Writer(pub Vec<u8>);

impl Writer {
    pub fn number(&mut self, number: u64) {
        self.0.extend(number.to_le_bytes());
    }

    pub fn field(&mut self, bytes: impl AsRef<[u8]>) {
        self.number(bytes.as_ref().len() as u64);
        self.0.extend_from_slice(bytes.as_ref());
    }

    pub fn list<T>(&mut self, items: &[T], mut write: impl FnMut(&mut Self, &T)) {
        self.number(items.len() as u64);
        items.iter().for_each(|item| write(self, item));
    }

    /// All that was written, and its checksum.
    pub fn sealed(mut self) -> Vec<u8> {
        self.0.extend(xxh3_128(&self.0).to_le_bytes());
        self.0
    }

    pub fn signatures(&mut self, kernels: &[Listing]) {
        let known = (kernels.iter()).filter_map(|k| Some((&k.name, k.signature.as_ref()?)));
        self.list(&Vec::from_iter(known), |w, (name, signature)| {
            w.field(name);
            w.list(&signature.parameters, |w, parameter| {
                w.field(&parameter.name);
                w.field(&parameter.type_name);
                w.number(parameter.address.raw().into());
                w.number(parameter.access.raw().into());
                w.number(parameter.qualifiers.bits());
            });
        });
    }
}

pub(super) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    /// What follows `format` in [sealed](Writer::sealed) bytes, if they are whole.
    pub fn unseal(bytes: &'a [u8], format: &[u8]) -> Option<Self> {
        let (body, checksum) = bytes.split_last_chunk()?;
        let rest = body.strip_prefix(format)?;
        (xxh3_128(body).to_le_bytes() == *checksum).then_some(Self(rest))
    }

    pub fn number<T: TryFrom<u64>>(&mut self) -> Option<T> {
        let (number, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        u64::from_le_bytes(*number).try_into().ok()
    }

    pub fn field(&mut self) -> Option<&'a [u8]> {
        let length = self.number()?;
        self.0.split_off(..length)
    }

    pub fn text(&mut self) -> Option<String> {
        String::from_utf8(self.field()?.to_vec()).ok()
    }

    pub fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number::<usize>()?).map(|_| read(self)).collect()
    }

    pub fn signatures(&mut self) -> Option<Vec<(String, Signature)>> {
        let parameter = |r: &mut Self| {
            Some(Parameter {
                name: r.text()?,
                type_name: r.text()?,
                address: KernelArgAddressQualifier::from_raw(r.number()?),
                access: KernelArgAccessQualifier::from_raw(r.number()?),
                qualifiers: KernelArgTypeQualifier::from_bits_retain(r.number()?),
            })
        };
        self.list(|r| {
            let (name, parameters) = (r.text()?, r.list(parameter)?);
            Some((name, Signature { parameters }))
        })
    }
}
