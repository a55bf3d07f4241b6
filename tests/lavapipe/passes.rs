//! Runs one shader on lavapipe: in a dispatch, on points that are recorded, or on a triangle off screen.

use std::ffi::{CStr, CString};

use ash::vk;
use shoal_components::Scalar;
use shoal_components::job::EntryPoint;
use shoal_systems::reference::environment::*;
use shoal_systems::reference::interpreter::interface::Role;

use crate::companions;
use crate::descriptors::Resources;
use crate::device::{Lavapipe, Picture, Submission};
use crate::scene::{Scene, TARGET_SIZE};

/// What a pixel holds until a fragment reaches it.
const UNTOUCHED: [u32; 4] = [0x5a5a_5a5a; 4];

struct Pass<'a> {
    submission: Submission<'a>,
    resources: Resources,
    scene: &'a Scene,
}

/// What differs between the two kinds of draw.
#[derive(Default)]
struct Draw<'a> {
    stages: &'a [vk::PipelineShaderStageCreateInfo<'a>],
    input: vk::PipelineVertexInputStateCreateInfo<'a>,
    topology: vk::PrimitiveTopology,
    rasterization: vk::PipelineRasterizationStateCreateInfo<'a>,
    targets: &'a [Picture],
    /// As `vkCmdDraw` takes them.
    counts: [u32; 4],
}

pub fn run(
    lavapipe: &Lavapipe,
    words: &[u32],
    entry: &EntryPoint,
    scene: &Scene,
    expected: &WrittenTexels,
) -> Effects {
    let mut submission = Submission::begin(&lavapipe.device);
    let is_compute = matches!(scene.launch.work, Work::Compute(_));
    let point = if is_compute { vk::PipelineBindPoint::COMPUTE } else { vk::PipelineBindPoint::GRAPHICS };
    let resources = Resources::new(&mut submission, scene, point);
    let (mut pass, name) =
        (Pass { submission, resources, scene }, CString::new(entry.name.as_str()).unwrap());
    let invocations = match &scene.launch.work {
        Work::Compute(groups) => pass.dispatch(words, &name, *groups),
        Work::Vertex(vertices) => pass.record_vertices(words, &name, vertices),
        Work::Fragment(fragments) => pass.shade_triangle(words, &name, fragments),
    };
    Effects { invocations, ..pass.resources.effects(&scene.launch, expected) }
}

impl Pass<'_> {
    fn stage<'a>(
        &mut self,
        stage: vk::ShaderStageFlags,
        words: &[u32],
        name: &'a CStr,
    ) -> vk::PipelineShaderStageCreateInfo<'a> {
        let module = unsafe {
            self.submission
                .device
                .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(words), None)
        };
        let module = self.submission.own(module, ash::Device::destroy_shader_module);
        vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(name)
    }

    fn bind(
        &mut self,
        point: vk::PipelineBindPoint,
        created: Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>,
    ) {
        let pipeline = self.submission.own(
            created.map(|pipelines| pipelines[0]).map_err(|failure| failure.1),
            ash::Device::destroy_pipeline,
        );
        unsafe { self.submission.device.cmd_bind_pipeline(self.submission.commands, point, pipeline) }
    }

    fn dispatch(&mut self, words: &[u32], name: &CStr, [x, y, z]: [u32; 3]) -> Vec<Invocation> {
        let (device, stage) =
            (self.submission.device, self.stage(vk::ShaderStageFlags::COMPUTE, words, name));
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.resources.layout);
        unsafe {
            self.bind(
                vk::PipelineBindPoint::COMPUTE,
                device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None),
            );
            device.cmd_dispatch(self.submission.commands, x, y, z);
        }
        self.submission.submit();
        Vec::new()
    }

    fn record_vertices(&mut self, words: &[u32], name: &CStr, vertices: &Vertices) -> Vec<Invocation> {
        let (recorder, outputs) = companions::recorder(&self.scene.outputs);
        let record =
            self.resources.add_record(&mut self.submission, 4 * outputs.len() * vertices.invocation_count());
        let stages = [
            self.stage(vk::ShaderStageFlags::VERTEX, words, name),
            self.stage(vk::ShaderStageFlags::GEOMETRY, &recorder, c"main"),
        ];
        let mut bindings = Vec::new();
        for (&binding, source) in &vertices.buffers {
            bindings
                .push(vk::VertexInputBindingDescription::default().binding(binding).stride(source.stride));
            let buffer = self.resources.buffers[source.buffer.0 as usize].0;
            unsafe {
                self.submission.device.cmd_bind_vertex_buffers(
                    self.submission.commands,
                    binding,
                    &[buffer],
                    &[0],
                )
            };
        }
        let attributes: Vec<_> = (vertices.attributes.iter())
            .map(|attribute| vk::VertexInputAttributeDescription {
                location: attribute.location,
                binding: attribute.binding,
                format: vk::Format::from_raw(attribute.format as i32),
                offset: attribute.offset,
            })
            .collect();
        self.draw(Draw {
            stages: &stages,
            input: vk::PipelineVertexInputStateCreateInfo::default()
                .vertex_binding_descriptions(&bindings)
                .vertex_attribute_descriptions(&attributes),
            topology: vk::PrimitiveTopology::POINT_LIST,
            rasterization: vk::PipelineRasterizationStateCreateInfo::default()
                .rasterizer_discard_enable(true),
            targets: &[],
            counts: [vertices.vertex_count, 1, vertices.base_vertex, vertices.base_instance],
        });
        let invocation = |vertex: usize| {
            let words = (vertex * outputs.len()..).map(|position| record.word(4 * position));
            Invocation { outputs: outputs.iter().copied().zip(words).collect(), discarded: false }
        };
        (0..vertices.invocation_count()).map(invocation).collect()
    }

    fn shade_triangle(&mut self, words: &[u32], name: &CStr, fragments: &Fragments) -> Vec<Invocation> {
        let (primitive, mut kinds) = (&fragments.primitives[0], Vec::new());
        for port in &self.scene.outputs {
            let Role::Location { location, .. } = port.role else { continue };
            kinds.resize(kinds.len().max(location as usize + 1), Scalar::Float);
            kinds[location as usize] = port.leaf.ty.kind();
        }
        let [width, height] = TARGET_SIZE;
        let mut target = |&kind| {
            self.submission.picture(
                TexelFormat { kind, channels: 4 },
                (Shape::Plane, false),
                [width, height, 1],
                1,
            )
        };
        let targets: Vec<_> = kinds.iter().map(&mut target).collect();
        let feeder = companions::feeder(&self.scene.inputs, primitive);
        let stages = [
            self.stage(vk::ShaderStageFlags::VERTEX, &feeder, c"main"),
            self.stage(vk::ShaderStageFlags::FRAGMENT, words, name),
        ];
        let front_face =
            if primitive.front_facing { vk::FrontFace::CLOCKWISE } else { vk::FrontFace::COUNTER_CLOCKWISE };
        self.draw(Draw {
            stages: &stages,
            topology: vk::PrimitiveTopology::TRIANGLE_LIST,
            rasterization: vk::PipelineRasterizationStateCreateInfo::default().front_face(front_face),
            targets: &targets,
            counts: [3, 1, 0, 0],
            ..Draw::default()
        });
        let invocation = |number: usize| {
            let [x, y] = fragments.pixel(number);
            let texels: Vec<_> =
                targets.iter().map(|target| target.texel([x as i32, y as i32, 0], 0)).collect();
            let outputs = (0..).map(|word| Output::Location { location: word / 4, component: word % 4 });
            let discarded = texels.iter().all(|&texel| texel == UNTOUCHED);
            Invocation { outputs: outputs.zip(texels.into_flattened()).collect(), discarded }
        };
        (0..4 * fragments.quads.len()).map(invocation).collect()
    }

    fn draw(&mut self, Draw { stages, input, topology, rasterization, targets, counts }: Draw) {
        let ([width, height], Submission { device, commands, .. }) = (TARGET_SIZE, &self.submission);
        let (device, commands, area) =
            (*device, *commands, [vk::Rect2D::default().extent(vk::Extent2D { width, height })]);
        let viewports = [vk::Viewport::default().width(width as f32).height(height as f32).max_depth(1.0)];
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&area);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(topology);
        let multisample = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let writes = vec![
            vk::PipelineColorBlendAttachmentState::default()
                .color_write_mask(vk::ColorComponentFlags::RGBA);
            targets.len()
        ];
        let (blend, rasterization) = (
            vk::PipelineColorBlendStateCreateInfo::default().attachments(&writes),
            rasterization.line_width(1.0),
        );
        let formats: Vec<_> = targets.iter().map(|target| target.format).collect();
        let mut rendering = vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&formats);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(stages)
            .layout(self.resources.layout)
            .push_next(&mut rendering);
        let info = info.vertex_input_state(&input).input_assembly_state(&assembly).viewport_state(&viewport);
        let info = info
            .rasterization_state(&rasterization)
            .multisample_state(&multisample)
            .color_blend_state(&blend);
        let attachment = |target: &Picture| vk::RenderingAttachmentInfo {
            image_view: target.view,
            image_layout: vk::ImageLayout::GENERAL,
            load_op: vk::AttachmentLoadOp::CLEAR,
            clear_value: vk::ClearValue { color: vk::ClearColorValue { uint32: UNTOUCHED } },
            ..Default::default()
        };
        let attachments: Vec<_> = targets.iter().map(attachment).collect();
        unsafe {
            self.bind(
                vk::PipelineBindPoint::GRAPHICS,
                device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None),
            );
            device.cmd_begin_rendering(
                commands,
                &vk::RenderingInfo::default()
                    .render_area(area[0])
                    .layer_count(1)
                    .color_attachments(&attachments),
            );
            device.cmd_draw(commands, counts[0], counts[1], counts[2], counts[3]);
            device.cmd_end_rendering(commands);
        }
        self.submission.submit();
    }
}
