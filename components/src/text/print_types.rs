//! The spelling of types and decorations.

use std::fmt::Write;

use crate::{Decorations, ImageType, Length, Member, Scalar, Type, TypeId, Types, ValueId};

/// A type with a longer spelling gets a name.
const LONGEST_INLINE_TYPE: usize = 48;

/// The interned types that a shader uses, spelled from the innermost outwards.
pub(super) struct Spellings {
    by_index: Vec<String>,
    named: usize,
    pub declarations: String,
}

impl Spellings {
    /// `used` has an entry for each interned type, and `number` gives a value's printed number.
    pub fn new(types: &Types, mut used: Vec<bool>, number: impl Fn(ValueId) -> u32) -> Self {
        mark_inner_types(types, &mut used);
        let mut spellings =
            Self { by_index: vec![String::new(); used.len()], named: 0, declarations: String::new() };
        let mut forward_pointers = Vec::new();
        for index in (0..used.len()).filter(|&index| used[index]) {
            let id = Types::interned_id(index);
            let ty = types.get(id);
            if matches!(ty, Type::Pointer { pointee, .. } if pointee.0 >= id.0) {
                forward_pointers.push(id);
                spellings.declare(index, "forward");
                continue;
            }
            let spelling = spellings.spell(types, ty, &number);
            let has_identity = matches!(ty, Type::Struct { .. } | Type::Opaque { .. } | Type::Image(_));
            if has_identity || spelling.len() > LONGEST_INLINE_TYPE {
                spellings.declare(index, &spelling);
            } else {
                spellings.by_index[index] = spelling;
            }
        }
        for id in forward_pointers {
            let (name, spelling) = (spellings.of(id), spellings.spell(types, types.get(id), &number));
            _ = writeln!(spellings.declarations, "type {name} = {spelling}");
        }
        spellings
    }

    fn declare(&mut self, index: usize, spelling: &str) {
        self.by_index[index] = format!("${}", self.named);
        _ = writeln!(self.declarations, "type ${} = {spelling}", self.named);
        self.named += 1;
    }

    pub fn of(&self, id: TypeId) -> String {
        match id.interned_index() {
            Some(index) => self.by_index.get(index).cloned().unwrap_or_default(),
            None => plain_type(id),
        }
    }

    fn spell(&self, types: &Types, ty: Type, number: &impl Fn(ValueId) -> u32) -> String {
        let strided =
            |stride: Option<u32>| stride.map(|bytes| format!(", stride {bytes}")).unwrap_or_default();
        match ty {
            Type::Array { element, length, stride } => {
                let length = match length {
                    Length::Fixed(count) => format!("; {count}"),
                    Length::Specialized(value) => format!("; %{}", number(value)),
                    Length::Runtime => String::new(),
                };
                format!("[{}{length}{}]", self.of(element), strided(stride))
            }
            Type::Struct { attributes, .. } => {
                let member = |member: &Member| self.of(member.ty) + &decorations(&member.decorations);
                let members: Vec<_> = types.members_of(ty).iter().map(member).collect();
                format!("struct{} {{ {} }}", flag_attributes(attributes), members.join(", "))
            }
            Type::Pointer { class, pointee, stride } => {
                format!("ptr<{class:?}, {}{}>", self.of(pointee), strided(stride))
            }
            Type::Image(image) => self.spell_image(image),
            Type::Sampler => "sampler".into(),
            Type::SampledImage(image) => format!("sampled<{}>", self.of(image)),
            Type::Opaque { opcode, declaration } => format!("opaque<{opcode}, %{}>", number(declaration)),
            Type::Plain => "void".into(),
        }
    }

    fn spell_image(&self, image: ImageType) -> String {
        let mut text = format!("image<{}, {:?}", self.of(image.sampled_type), image.dim);
        let numbers = [
            ("depth", Some(image.depth).filter(|&depth| depth != 0)),
            ("sampled", Some(image.sampled).filter(|&sampled| sampled != 1)),
            ("format", Some(image.format).filter(|&format| format != 0)),
            ("access", image.access),
        ];
        for (name, number) in numbers {
            text.extend(number.map(|number| format!(", {name} {number}")));
        }
        text.extend(image.arrayed.then_some(", arrayed"));
        text.extend(image.multisampled.then_some(", multisampled"));
        text + ">"
    }
}

fn mark_inner_types(types: &Types, used: &mut [bool]) {
    let mut pending: Vec<_> = (0..used.len()).filter(|&index| used[index]).collect();
    while let Some(index) = pending.pop() {
        let ty = types.get(Types::interned_id(index));
        let inner = match ty {
            Type::Array { element: inner, .. }
            | Type::Pointer { pointee: inner, .. }
            | Type::SampledImage(inner) => Some(inner),
            _ => None,
        };
        let members = types.members_of(ty).iter().map(|member| member.ty);
        for index in members.chain(inner).filter_map(TypeId::interned_index) {
            if !std::mem::replace(&mut used[index], true) {
                pending.push(index);
            }
        }
    }
}

/// A type in a few words, for a message.
pub fn print_type_outline(types: &Types, id: TypeId) -> String {
    let outline = |id| match types.get(id) {
        Type::Plain => plain_type(id),
        Type::Array { .. } => "array".into(),
        Type::Struct { .. } => "struct".into(),
        Type::Pointer { .. } => "ptr".into(),
        Type::Image(image) => format!("image<{:?}>", image.dim),
        Type::Sampler => "sampler".into(),
        Type::SampledImage(_) => "sampled image".into(),
        Type::Opaque { .. } => "opaque".into(),
    };
    types
        .as_pointer(id)
        .map_or_else(|| outline(id), |(class, inner)| format!("ptr<{class:?}, {}>", outline(inner)))
}

/// Void, a numeric type or registers.
pub(super) fn plain_type(id: TypeId) -> String {
    if id.is_registers() {
        return format!("reg{}x{}", id.register_class(), id.register_count());
    }
    let mut text = match id.kind() {
        Scalar::Void => return "void".into(),
        Scalar::Bool => "bool".into(),
        Scalar::Unsigned => format!("u{}", id.bits()),
        Scalar::Signed => format!("i{}", id.bits()),
        Scalar::Float => format!("f{}", id.bits()),
    };
    text.extend((!id.is_scalar()).then(|| format!("x{}", id.lanes())));
    text.extend(id.is_matrix().then(|| format!("x{}", id.columns())));
    text
}

/// ` !name` for each flag.
pub(super) fn flag_attributes(flags: impl bitflags::Flags) -> String {
    flags.iter_names().map(|(name, _)| format!(" !{}", name.to_ascii_lowercase())).collect()
}

pub(super) fn decorations(decorations: &Decorations) -> String {
    let Decorations { attributes, builtin, location, component, index, set, binding, offset, matrix_stride } =
        *decorations;
    let unless_zero = |number: u32| Some(number).filter(|&number| number != 0);
    let numbers = [
        ("location", location),
        ("component", unless_zero(component)),
        ("index", unless_zero(index)),
        ("set", unless_zero(set)),
        ("binding", binding),
        ("offset", offset),
        ("matrix_stride", matrix_stride),
    ];
    let mut text = builtin.map(|builtin| format!(" !builtin({builtin:?})")).unwrap_or_default();
    for (name, number) in numbers {
        text.extend(number.map(|number| format!(" !{name}({number})")));
    }
    text + &flag_attributes(attributes)
}
