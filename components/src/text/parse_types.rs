//! Reads types and decorations.

use super::parse::Parser;
use super::scanner::Scanner;
use crate::{
    Attributes, Decorations, Failure, ImageType, Length, Member, Scalar, StorageClass, Type, TypeId, ValueId,
};

/// How deep the spelling of one type may nest.
const MAX_NESTING: u32 = 32;
/// How deep arrays and structs may nest, through names too: SPIR-V's limit for structs.
const MAX_DEPTH: u32 = 255;

impl<'t> Parser<'_, '_, 't> {
    /// Behind `type`: a name and a type, `forward`, or the pointer that completes a forward one.
    pub(super) fn type_declaration(&mut self) -> Result<(), Failure> {
        self.line.expect("$")?;
        let name = self.line.name()?;
        self.line.expect("=")?;
        if let Some(position) = self.forward_pointers.iter().position(|&forward| forward == name) {
            self.forward_pointers.remove(position);
            if !self.line.take_word("ptr") {
                return Err(self.line.expected("a pointer type"));
            }
            let pointer = self.pointer_type(0)?;
            self.ir.types.row_mut(self.types[name]).into_iter().for_each(|row| row.ty = pointer);
            return Ok(());
        }
        let ty = if self.line.take_word("forward") {
            self.forward_pointers.push(name);
            let class = StorageClass::PhysicalStorageBuffer;
            self.ir.types.add(Type::Pointer { class, pointee: TypeId::VOID, stride: None })
        } else {
            self.ty()?
        };
        match self.types.insert(name, ty) {
            Some(_) => Err(Failure::invalid(format!("${name} is declared twice"))),
            None => Ok(()),
        }
    }

    pub(super) fn ty(&mut self) -> Result<TypeId, Failure> {
        self.nested_type(0)
    }

    fn nested_type(&mut self, nesting: u32) -> Result<TypeId, Failure> {
        if nesting > MAX_NESTING {
            return Err(Failure::unsupported(format!("a type spelled more than {MAX_NESTING} levels deep")));
        }
        let id = if self.line.take("$") {
            self.line.word_as("the name of a declared type", |name| self.types.get(name).copied())?
        } else if self.line.take_word("struct") {
            self.struct_type(nesting + 1)?
        } else if let Some(ty) = self.interned_type(nesting + 1)? {
            self.ir.types.intern(ty)
        } else {
            self.line.word_as("a type", plain_type)?
        };
        if self.ir.types.extent(id).depth > MAX_DEPTH {
            return Err(Failure::unsupported(format!("a type more than {MAX_DEPTH} levels deep")));
        }
        Ok(id)
    }

    fn interned_type(&mut self, nesting: u32) -> Result<Option<Type>, Failure> {
        Ok(Some(if self.line.take("[") {
            self.array_type(nesting)?
        } else if self.line.take_word("ptr") {
            self.pointer_type(nesting)?
        } else if self.line.take_word("image") {
            Type::Image(self.in_angles(Self::image_type)?)
        } else if self.line.take_word("sampler") {
            Type::Sampler
        } else if self.line.take_word("sampled") {
            Type::SampledImage(self.in_angles(|parser| parser.nested_type(nesting))?)
        } else if self.line.take_word("opaque") {
            self.in_angles(|parser| {
                let opcode = parser.line.number()?;
                parser.line.expect(",")?;
                Ok(Type::Opaque { opcode, declaration: parser.global_reference()? })
            })?
        } else {
            return Ok(None);
        }))
    }

    fn in_angles<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T, Failure>) -> Result<T, Failure> {
        self.line.expect("<")?;
        let content = inside(self)?;
        self.line.expect(">")?;
        Ok(content)
    }

    fn global_reference(&mut self) -> Result<ValueId, Failure> {
        self.line.expect("%")?;
        let name = self.line.name()?;
        Ok(self.mention(name).value)
    }

    fn stride(&mut self) -> Result<Option<u32>, Failure> {
        if !self.line.take(",") {
            return Ok(None);
        }
        self.line.expect("stride")?;
        self.line.number().map(Some)
    }

    fn array_type(&mut self, nesting: u32) -> Result<Type, Failure> {
        let element = self.nested_type(nesting)?;
        let length = match self.line.take(";") {
            false => Length::Runtime,
            true if self.line.starts_with('%') => Length::Specialized(self.global_reference()?),
            true => Length::Fixed(self.line.number()?),
        };
        let stride = self.stride()?;
        self.line.expect("]")?;
        Ok(Type::Array { element, length, stride })
    }

    fn pointer_type(&mut self, nesting: u32) -> Result<Type, Failure> {
        self.in_angles(|parser| {
            let class = parser.line.enumerant("a storage class")?;
            parser.line.expect(",")?;
            Ok(Type::Pointer { class, pointee: parser.nested_type(nesting)?, stride: parser.stride()? })
        })
    }

    fn image_type(&mut self) -> Result<ImageType, Failure> {
        let line = &mut self.line;
        let sampled_type = line.word_as("a scalar type", plain_type)?;
        line.expect(",")?;
        let dim = line.enumerant("a dimension such as Dim2D")?;
        let (arrayed, multisampled) = (false, false);
        let mut image = ImageType {
            sampled_type,
            dim,
            depth: 0,
            sampled: 1,
            format: 0,
            access: None,
            arrayed,
            multisampled,
        };
        while line.take(",") {
            match line.name()? {
                "depth" => image.depth = line.number()?,
                "sampled" => image.sampled = line.number()?,
                "format" => image.format = line.number()?,
                "access" => image.access = Some(line.number()?),
                "arrayed" => image.arrayed = true,
                "multisampled" => image.multisampled = true,
                other => return Err(Failure::invalid(format!("an image has no property `{other}`"))),
            }
        }
        Ok(image)
    }

    fn struct_type(&mut self, nesting: u32) -> Result<TypeId, Failure> {
        let attributes = self.decorations()?.attributes;
        self.line.expect("{")?;
        let mut members = Vec::new();
        while !self.line.take("}") {
            if !members.is_empty() {
                self.line.expect(",")?;
            }
            members.push(Member {
                ty: self.nested_type(nesting)?,
                offset: 0,
                decorations: self.decorations()?,
            });
        }
        Ok(self.ir.types.add_struct(members, attributes))
    }

    fn decorations(&mut self) -> Result<Decorations, Failure> {
        let mut decorations = Decorations::default();
        while self.line.take("!") {
            let name = self.line.name()?;
            if !decoration(name, &mut self.line, &mut decorations)? {
                return Err(unknown_attribute(name));
            }
        }
        Ok(decorations)
    }
}

pub(super) fn unknown_attribute(name: &str) -> Failure {
    Failure::invalid(format!("`!{name}` is no attribute that can stand here"))
}

/// Reads the rest of the attribute `name`, if that is a decoration.
pub(super) fn decoration(name: &str, line: &mut Scanner, into: &mut Decorations) -> Result<bool, Failure> {
    let mut number = || line.parenthesized(Scanner::number);
    match name {
        "location" => into.location = Some(number()?),
        "component" => into.component = number()?,
        "index" => into.index = number()?,
        "set" => into.set = number()?,
        "binding" => into.binding = Some(number()?),
        "offset" => into.offset = Some(number()?),
        "matrix_stride" => into.matrix_stride = Some(number()?),
        "builtin" => into.builtin = Some(line.parenthesized(|line| line.enumerant("a built-in"))?),
        _ => match Attributes::from_name(&name.to_ascii_uppercase()) {
            Some(attribute) => into.attributes |= attribute,
            None => return Ok(false),
        },
    }
    Ok(true)
}

pub(super) fn plain_type(word: &str) -> Option<TypeId> {
    let mut parts = word.split('x');
    let (head, counts) = (parts.next()?, [parts.next(), parts.next(), parts.next()]);
    if let (Some(file), [Some(count), None, None]) = (head.strip_prefix("reg"), counts) {
        let (file, count) = (file.parse().ok()?, count.parse().ok()?);
        return (file < 8 && count < 512).then(|| TypeId::registers(file, count));
    }
    let component = match (head.get(..1)?, head[1..].parse()) {
        _ if word == "void" => return Some(TypeId::VOID),
        _ if head == "bool" => TypeId::BOOL,
        ("u", Ok(bits @ (8 | 16 | 32 | 64))) => TypeId::scalar(Scalar::Unsigned, bits),
        ("i", Ok(bits @ (8 | 16 | 32 | 64))) => TypeId::scalar(Scalar::Signed, bits),
        ("f", Ok(bits @ (16 | 32 | 64))) => TypeId::scalar(Scalar::Float, bits),
        _ => return None,
    };
    let count = |digits: &str| digits.parse().ok().filter(|count| (2..=TypeId::MAX_LANES).contains(count));
    match counts {
        [None, ..] => Some(component),
        [Some(lanes), None, _] => Some(component.with_lanes(count(lanes)?)),
        [Some(lanes), Some(columns), None] if component.is_float() => {
            Some(component.with_lanes(count(lanes)?).with_columns(count(columns)?))
        }
        _ => None,
    }
}
