//! Saves the pictures that examples draw.

use std::path::{Path, PathBuf};

use cl::vector::Uchar4;

use crate::support::Outcome;

/// Writes a PNG to the file that the second argument names, or else to `name` in the temp folder.
pub fn save(name: &str, width: usize, pixels: &[Uchar4]) -> Outcome {
    let height = pixels.len() / width;
    let path = std::env::args_os()
        .nth(2)
        .map_or(std::env::temp_dir().join(name), PathBuf::from);
    write(&path, width, height, pixels)
        .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    println!("{width} x {height} pixels are in {}", path.display());
    Ok(())
}

fn write(path: &Path, width: usize, height: usize, pixels: &[Uchar4]) -> Outcome {
    let mut encoder = png::Encoder::new(std::fs::File::create(path)?, width as u32, height as u32);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_compression(png::Compression::Fastest);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(cl::bytemuck::cast_slice(pixels))?;
    Ok(writer.finish()?)
}
