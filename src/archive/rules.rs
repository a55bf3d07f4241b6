//! Every member of Fossilize's JSON, and what it means to a machine target. The numbers are Vulkan's.
//!
//! A member, flag, value or extension structure that is not here makes the stages that it concerns
//! unsupported. `docs/state.md` sums the tables up.

use std::ops::RangeInclusive;

use shoal_components::Stage::{self, Fragment, Vertex};

use self::Rule::{Flags, Identity, Members, Off, Only, Refused, Stages, Values};

type Names = &'static [&'static str];

/// A rule for an array holds for each of its elements. Strings name what is refused.
pub enum Rule {
    Members {
        /// They reach the compiler in its `PipelineState`.
        honoured: Names,
        /// They change no code: they are the business of descriptors, fixed-function hardware or the driver.
        inert: Names,
        /// Some of their values change no code. `pNext` needs no row.
        judged: &'static [(&'static str, Rule)],
    },
    /// The bits that may be set.
    Flags(&'static str, u64),
    Values(&'static str, &'static [RangeInclusive<u64>]),
    /// It must be zero.
    Off(&'static str),
    /// Each element is its own position, or unused.
    Identity(&'static str),
    /// It concerns one kind of stage.
    Only(Stage, &'static Rule),
    /// Each element concerns the stage that it describes.
    Stages(&'static Rule),
    /// Structures that follow [`EXTENSIONS`].
    Chain,
    Refused,
}

const fn inert(inert: Names) -> Rule {
    Members { honoured: &[], inert, judged: &[] }
}

const fn judged(inert: Names, judged: &'static [(&'static str, Rule)]) -> Rule {
    Members { honoured: &[], inert, judged }
}

const fn honoured(honoured: Names, inert: Names) -> Rule {
    Members { honoured, inert, judged: &[] }
}

const RESERVED: (&str, Rule) = ("flags", Flags("reserved", 0));
const NO_FLAGS: &[(&str, Rule)] = &[RESERVED];

const VIEW_INDEX_FROM_DEVICE_INDEX: u64 = 0x8;
/// Legacy dithering, indirect binding, per-layer density, and the three later ray tracing flags.
const LATER_PIPELINE_FLAGS: u64 = 1 << 34 | 1 << 38 | 1 << 40 | 1 << 33 | 1 << 37 | 1 << 41;
const PIPELINE_FLAGS: (&str, Rule) =
    ("flags", Flags("pipeline", 0xffff_ffff & !VIEW_INDEX_FROM_DEVICE_INDEX | LATER_PIPELINE_FLAGS));

const STAGE: Rule = Members {
    honoured: &["stage", "module", "name", "specializationInfo"],
    inert: &[],
    // A varying subgroup size, and full subgroups.
    judged: &[("flags", Flags("stage", 0x3))],
};

/// All but alpha to one, advanced blending, the line mode, and NVIDIA's viewport and coverage states.
const DYNAMIC_STATES: &[RangeInclusive<u64>] = &[
    0..=8,
    1_000_099_000..=1_000_099_002, // discard rectangles
    1_000_143_000..=1_000_143_000, // sample locations
    1_000_226_000..=1_000_226_000, // shading rate
    1_000_259_000..=1_000_259_000, // line stipple
    1_000_267_000..=1_000_267_011, // from the cull mode to the stencil operation
    1_000_347_000..=1_000_347_000, // ray tracing stack size
    1_000_352_000..=1_000_352_000, // vertex input
    1_000_377_000..=1_000_377_004, // from patch control points to primitive restart
    1_000_381_000..=1_000_381_000, // colour write enable
    1_000_455_002..=1_000_455_007, // from the domain origin to alpha to coverage
    1_000_455_009..=1_000_455_017, // from the logic operation to sample locations
    1_000_455_019..=1_000_455_019, // provoking vertex
    1_000_455_021..=1_000_455_022, // line stipple enable, depth range
    1_000_524_000..=1_000_524_000, // feedback loops
    1_000_582_000..=1_000_582_000, // depth clamp range
];

const VERTEX_INPUT: Rule = judged(
    &[],
    &[
        RESERVED,
        ("attributes", honoured(&["location", "binding", "offset", "format"], &[])),
        ("bindings", honoured(&["binding", "inputRate"], &["stride"])),
    ],
);

#[rustfmt::skip]
const RASTERIZATION: Rule = judged(
    &["depthClampEnable", "rasterizerDiscardEnable", "polygonMode", "cullMode", "frontFace", "lineWidth",
      "depthBiasEnable", "depthBiasConstantFactor", "depthBiasClamp", "depthBiasSlopeFactor"],
    NO_FLAGS,
);

const MULTISAMPLE: Rule = Members {
    honoured: &["sampleShadingEnable", "alphaToCoverageEnable"],
    inert: &["rasterizationSamples", "minSampleShading", "sampleMask"],
    judged: &[RESERVED, ("alphaToOneEnable", Off("alpha to one"))],
};

#[rustfmt::skip]
const DEPTH_STENCIL: Rule = judged(
    &["depthTestEnable", "depthWriteEnable", "depthCompareOp", "depthBoundsTestEnable", "minDepthBounds",
      "maxDepthBounds", "stencilTestEnable", "front", "back"],
    &[("flags", Flags("depth and stencil", 0))],
);

const BLEND_OPERATION: Rule = Values("the blend operation", &[0..=4]);

#[rustfmt::skip]
const BLEND_ATTACHMENT: Rule = Members {
    honoured: &["blendEnable", "colorWriteMask", "srcColorBlendFactor", "dstColorBlendFactor",
                "srcAlphaBlendFactor", "dstAlphaBlendFactor"],
    inert: &[],
    judged: &[("colorBlendOp", BLEND_OPERATION), ("alphaBlendOp", BLEND_OPERATION)],
};

const BLEND: Rule = judged(
    &["logicOpEnable", "logicOp", "blendConstants"],
    &[("flags", Flags("blend", 0)), ("attachments", BLEND_ATTACHMENT)],
);

#[rustfmt::skip]
pub const PIPELINE: Rule = Members {
    honoured: &["layout", "renderPass", "subpass"],
    inert: &[ "basePipelineHandle", "basePipelineIndex",
             // No machine target has a ray tracing stage.
             "groups", "libraryInfo", "libraryInterface", "maxPipelineRayRecursionDepth"],
    judged: &[
        PIPELINE_FLAGS,
        ("stage", STAGE),
        ("stages", Stages(&STAGE)),
        ("dynamicState", judged(&[], &[RESERVED, ("dynamicState", Values("the dynamic state", DYNAMIC_STATES))])),
        ("vertexInputState", Only(Vertex, &VERTEX_INPUT)),
        ("inputAssemblyState", judged(&["topology", "primitiveRestartEnable"], NO_FLAGS)),
        ("tessellationState", judged(&["patchControlPoints"], NO_FLAGS)),
        ("viewportState", judged(&["viewportCount", "viewports", "scissorCount", "scissors"], NO_FLAGS)),
        ("rasterizationState", RASTERIZATION),
        ("multisampleState", Only(Fragment, &MULTISAMPLE)),
        ("depthStencilState", Only(Fragment, &DEPTH_STENCIL)),
        ("colorBlendState", Only(Fragment, &BLEND)),
    ],
};

pub const PIPELINE_LAYOUT: Rule = Members {
    honoured: &["setLayouts"],
    inert: &["pushConstantRanges"],
    // Independent sets, and no task shader.
    judged: &[("flags", Flags("pipeline layout", 0x6))],
};

pub const SET_LAYOUT: Rule = judged(
    &[],
    &[
        // All but the one that gives each stage its own binding numbers.
        ("flags", Flags("set layout", 0xb7)),
        (
            "bindings",
            honoured(&["binding", "descriptorType", "descriptorCount", "immutableSamplers"], &["stageFlags"]),
        ),
    ],
);

#[rustfmt::skip]
pub const SAMPLER: Rule = judged(
    &["magFilter", "minFilter", "mipmapMode", "addressModeU", "addressModeV", "addressModeW", "mipLodBias",
      "anisotropyEnable", "maxAnisotropy", "compareEnable", "compareOp", "minLod", "maxLod", "borderColor",
      "unnormalizedCoordinates"],
    // Cubes with seams, and capture and replay.
    &[("flags", Flags("sampler", 0xc))],
);

#[rustfmt::skip]
const SUBPASS: Rule = Members {
    honoured: &["viewMask", "colorAttachments"],
    inert: &["pipelineBindPoint", "inputAttachments", "resolveAttachments",
             "depthStencilAttachment", "preserveAttachments"],
    // Legacy dithering.
    judged: &[("flags", Flags("subpass", 0x80))],
};

pub const RENDER_PASS: Rule = Members {
    honoured: &["attachments"],
    inert: &["dependencies", "correlatedViewMasks"],
    // Per-layer density.
    judged: &[("flags", Flags("render pass", 0x4)), ("subpasses", SUBPASS)],
};

const BUFFER_ROBUSTNESS: Rule = Values("the buffer robustness", &[0..=3]);

/// By `sType`.
#[rustfmt::skip]
pub const EXTENSIONS: &[(u64, &str, Rule)] = &[
    (1_000_028_002, "the rasterisation stream", judged(&[], &[RESERVED, ("rasterizationStream", Off("vertex streams"))])),
    (1_000_044_002, "dynamic rendering",
        honoured(&["viewMask", "colorAttachmentFormats"], &[ "depthAttachmentFormat", "stencilAttachmentFormat"])),
    (1_000_053_000, "multiview", honoured(&["viewMasks"], &["viewOffsets", "correlationMasks"])),
    // Every access through a descriptor is checked against its range.
    (1_000_068_000, "robustness", judged(&[], &[
        ("storageBuffers", BUFFER_ROBUSTNESS), ("uniformBuffers", BUFFER_ROBUSTNESS), ("vertexInputs", BUFFER_ROBUSTNESS),
        ("images", Values("the image robustness", &[0..=3]))])),
    (1_000_099_001, "discard rectangles",
        judged(&["discardRectangleMode", "discardRectangleCount", "discardRectangles"], NO_FLAGS)),
    (1_000_101_001, "conservative rasterisation",
        judged(&["conservativeRasterizationMode", "extraPrimitiveOverestimationSize"], NO_FLAGS)),
    (1_000_102_001, "depth clipping", judged(&["depthClipEnable"], NO_FLAGS)),
    (1_000_117_001, "input attachment aspects", inert(&["aspectReferences"])),
    (1_000_117_003, "the tessellation origin", inert(&["domainOrigin"])),
    (1_000_130_001, "sampler reduction", inert(&["reductionMode"])),
    (1_000_135_006, "descriptor heaps", Refused),
    (1_000_143_000, "sample locations", inert(&["sampleLocationsPerPixel", "sampleLocationGridSize", "sampleLocations"])),
    (1_000_143_002, "sample locations", inert(&["sampleLocationsEnable", "sampleLocationsInfo"])),
    // It applies only to blend operations that are refused.
    (1_000_148_002, "advanced blending", inert(&["srcPremultiplied", "dstPremultiplied", "blendOverlap"])),
    (1_000_156_000, "a Y'CbCr sampler", Refused),
    (1_000_156_001, "a Y'CbCr sampler", Refused),
    // Updates after binding and while pending, partial binding, and a variable count.
    (1_000_161_000, "binding flags", judged(&[], &[("bindingFlags", Flags("binding", 0xf))])),
    (1_000_190_001, "attribute divisors", honoured(&["vertexBindingDivisors"], &["vertexBindingDivisorCount"])),
    (1_000_199_001, "depth resolve", inert(&["depthResolveMode", "stencilResolveMode", "depthStencilResolveAttachment"])),
    // A device may shade more finely than these three ask.
    (1_000_218_002, "a density map", inert(&["fragmentDensityMapAttachment"])),
    (1_000_226_000, "a shading rate attachment", inert(&["fragmentShadingRateAttachment", "shadingRateAttachmentTexelSize"])),
    (1_000_226_001, "the shading rate", inert(&["fragmentSize", "combinerOps"])),
    (1_000_225_001, "the subgroup size", honoured(&["requiredSubgroupSize"], &[])),
    (1_000_232_001, "attachment locations", Only(Fragment,
        &judged(&["colorAttachmentCount"], &[("colorAttachmentLocations", Identity("remapped colour attachments"))]))),
    // Input attachments are read through their descriptors.
    (1_000_232_002, "input attachment indices", inert(&[
        "colorAttachmentCount", "colorAttachmentInputIndices", "depthInputAttachmentIndex", "stencilInputAttachmentIndex"])),
    (1_000_254_001, "the provoking vertex", inert(&["provokingVertexMode"])),
    // Smooth lines, mode 3, need their coverage computed.
    (1_000_259_001, "line rasterisation", Only(Fragment, &judged(&["stippledLineEnable", "lineStippleFactor", "lineStipplePattern"],
        &[("lineRasterizationMode", Values("the line rasterisation mode", &[0..=2]))]))),
    (1_000_283_002, "the depth bias", inert(&["depthBiasRepresentation", "depthBiasExact"])),
    (1_000_287_000, "a border colour", inert(&["customBorderColor", "format"])),
    (1_000_290_000, "libraries", honoured(&["libraries"], &[])),
    (1_000_320_002, "a library's parts", judged(&[], &[("flags", Flags("library", 0xf))])),
    (1_000_351_002, "mutable descriptors", inert(&["mutableDescriptorTypeLists"])),
    (1_000_355_001, "the depth range", inert(&["negativeOneToOne"])),
    (1_000_376_002, "multisampling into one sample", inert(&["rasterizationSamples", "multisampledRenderToSingleSampledEnable"])),
    (1_000_381_001, "colour writes", inert(&["attachmentCount", "colorWriteEnables"])),
    (1_000_411_001, "a border's swizzle", inert(&["components", "srgb"])),
    (1_000_458_001, "subpass merging", inert(&["disallowMerging"])),
    (1_000_470_005, "pipeline flags", judged(&[], &[PIPELINE_FLAGS])),
    (1_000_569_007, "cluster acceleration structures", inert(&["allowClusterAccelerationStructure"])),
    (1_000_582_001, "the depth clamp", inert(&["depthClampMode", "depthClampRange"])),
    (1_000_611_002, "layered density maps", inert(&["maxFragmentDensityMapLayers"])),
    (1_000_628_002, "custom resolve", judged(&["colorAttachmentFormats", "depthAttachmentFormat", "stencilAttachmentFormat"],
        &[("customResolve", Off("custom resolve"))])),
];
