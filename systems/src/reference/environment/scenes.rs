//! What an acceleration structure holds, in no target's layout.

/// Three rows, whose last column is the translation.
pub type Transform = [[f32; 4]; 3];

#[derive(Clone, Debug, Default)]
pub struct Scene {
    pub instances: Vec<Instance>,
}

#[derive(Clone, Debug, Default)]
pub struct Instance {
    pub to_world: Transform,
    pub to_object: Transform,
    /// These two have 24 bits.
    pub custom_index: u32,
    pub table_offset: u32,
    pub mask: u8,
    /// `VkGeometryInstanceFlagsKHR`.
    pub flags: u8,
    pub pieces: Vec<Piece>,
}

#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub outline: Outline,
    pub geometry: u32,
    pub primitive: u32,
    pub is_opaque: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Outline {
    Triangle([[f32; 3]; 3]),
    /// The least and the greatest corner of what the shader intersects itself.
    Bounds([[f32; 3]; 2]),
}
