//! Makes pictures small enough for clients, which refuse a result of over 1 MB.
//!
//! A program made the pictures, so they are decoded in a sandbox and never in the server.

use fuelbox::{Bytes, Control, Limits, Options, Request};
use rmcp::model::ContentBlock;

use crate::service::Service;

/// The most raw data in a result. As base64, and beside its text, that is under 1 MB.
pub(super) const MAX_DATA_BYTES: usize = 640_000;
/// The memory limit of the sandbox that scales them.
pub(super) const MEMORY_MB: u64 = 256;
/// Models refuse a picture whose width or height is over this.
const MAX_SIDE: u32 = 8000;

pub(super) struct Picture {
    pub(super) mime: String,
    pub(super) data: Bytes,
}

impl Picture {
    /// A PNG says its size at a fixed place. Only a PNG of a plot can be this wide and yet short enough to send.
    fn is_too_wide(&self) -> bool {
        let sides = self.data.get(16..24).filter(|_| self.mime == "image/png").unwrap_or_default();
        sides.as_chunks().0.iter().any(|side| u32::from_be_bytes(*side) > MAX_SIDE)
    }
}

/// An image for each picture. The largest are scaled until all fit, and one that cannot be gets a note in its place.
pub(super) fn to_blocks(service: &Service, pictures: Vec<Picture>) -> Vec<ContentBlock> {
    let share = fair_share(pictures.iter().map(|picture| picture.data.len()).collect());
    let to_block = |mut picture: Picture| {
        if picture.data.len() > share || picture.is_too_wide() {
            let size = picture.data.len();
            match scale(service, picture, share.min(MAX_DATA_BYTES)) {
                Ok(scaled) => picture = scaled,
                Err(why) => {
                    return ContentBlock::text(format!(
                        "A picture of {size} bytes is too large to show: {why}"
                    ));
                }
            }
        }
        ContentBlock::image(picture.data.to_base64(), picture.mime)
    };
    pictures.into_iter().map(to_block).collect()
}

/// The largest size that each picture may keep, so that all of them fit.
fn fair_share(mut sizes: Vec<usize>) -> usize {
    sizes.sort_unstable();
    let mut room = MAX_DATA_BYTES;
    for (index, &size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - index);
        if size > share {
            return share;
        }
        room -= size;
    }
    MAX_DATA_BYTES
}

fn scale(service: &Service, picture: Picture, max_bytes: usize) -> Result<Picture, String> {
    let disk_mb = (picture.data.len() >> 20) as f64 + 4.0;
    let request = Request::new(include_str!("scale_picture.py"))
        .file("picture", picture.data)
        .args([max_bytes.to_string()])
        .limits(Limits::new().timeout_s(10.0).memory_mb(MEMORY_MB as f64).disk_mb(disk_mb));
    let outcome = service.engine.run_with(&request, &Options::new().record(false), Control::new());
    let mut outcome = outcome.map_err(|error| error.to_string())?;
    let scaled =
        [("scaled.png", "image/png"), ("scaled.jpg", "image/jpeg")].into_iter().find_map(|(name, mime)| {
            let data = outcome.files.remove(name).filter(|data| data.len() <= max_bytes)?;
            Some(Picture { mime: mime.to_owned(), data })
        });
    scaled.ok_or_else(|| "it could not be scaled. Draw it smaller, or with a lower dpi.".to_owned())
}
