//! The protobuf wire format, appended to a buffer.

use super::{
    tags::{any_value, key_value},
    wire::Tag,
};

/// A length-delimited field whose length is not known yet.
#[must_use = "an open field has the wrong length until it is closed"]
#[derive(Clone, Copy, Debug)]
pub struct Open(usize);

pub trait Put {
    fn put_varint(&mut self, value: u64);
    fn put_number(&mut self, tag: Tag, value: u64);
    fn put_fixed(&mut self, tag: Tag, little_endian: &[u8]);
    fn put_bytes(&mut self, tag: Tag, bytes: &[u8]);
    /// Starts a field that holds whatever is appended until [`Put::close`].
    fn open(&mut self, tag: Tag) -> Open;
    fn close(&mut self, field: Open);

    fn put_message(&mut self, tag: Tag, content: impl FnOnce(&mut Self)) {
        let field = self.open(tag);
        content(self);
        self.close(field);
    }

    /// A `KeyValue`, whose `value` writes the field of an `AnyValue`.
    fn put_attribute(&mut self, tag: Tag, key: &[u8], value: impl FnOnce(&mut Self)) {
        self.put_message(tag, |out| {
            out.put_bytes(key_value::KEY, key);
            out.put_message(key_value::VALUE, value);
        });
    }

    fn put_text_attribute(&mut self, tag: Tag, key: &[u8], text: &[u8]) {
        self.put_attribute(tag, key, |out| out.put_bytes(any_value::TEXT, text));
    }
}

impl Put for Vec<u8> {
    #[inline]
    fn put_varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.push(value as u8);
    }

    #[inline]
    fn put_number(&mut self, tag: Tag, value: u64) {
        self.put_varint(tag);
        self.put_varint(value);
    }

    #[inline]
    fn put_fixed(&mut self, tag: Tag, little_endian: &[u8]) {
        self.put_varint(tag);
        self.extend_from_slice(little_endian);
    }

    #[inline]
    fn put_bytes(&mut self, tag: Tag, bytes: &[u8]) {
        self.put_number(tag, bytes.len() as u64);
        self.extend_from_slice(bytes);
    }

    #[inline]
    fn open(&mut self, tag: Tag) -> Open {
        self.put_number(tag, 0);
        Open(self.len())
    }

    /// Most fields are short, so one byte was left for the length, and longer ones move their content.
    #[inline]
    fn close(&mut self, Open(start): Open) {
        let end = self.len();
        if let Ok(length @ ..0x80) = u8::try_from(end - start) {
            self[start - 1] = length;
            return;
        }
        self.put_varint((end - start) as u64);
        let size = self.len() - end;
        let mut length = [0; 10];
        length[..size].copy_from_slice(&self[end..]);
        self.pop();
        self.copy_within(start..end, start + size - 1);
        self[start - 1..][..size].copy_from_slice(&length[..size]);
    }
}
