//! Reading and writing a guest's memory at addresses that the guest chose.

pub(crate) fn slice(memory: &[u8], address: u32, len: u32) -> Option<&[u8]> {
    memory.get(address as usize..)?.get(..len as usize)
}

/// The word at an address, or 0 outside the memory.
pub(crate) fn word(memory: &[u8], address: u32) -> u32 {
    slice(memory, address, 4).and_then(|bytes| bytes.try_into().ok()).map_or(0, u32::from_le_bytes)
}

pub(crate) fn field(memory: &[u8], object: u32, offset: u32) -> u32 {
    word(memory, object.saturating_add(offset))
}

pub(crate) fn set_word(memory: &mut [u8], address: u32, value: u32) {
    if let Some(bytes) = memory.get_mut(address as usize..).and_then(|rest| rest.get_mut(..4)) {
        bytes.copy_from_slice(&value.to_le_bytes());
    }
}
