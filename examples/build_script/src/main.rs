const BLUR: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/blur.spv"));

fn main() {
    println!("the embedded shader has {} bytes", BLUR.len());
}
